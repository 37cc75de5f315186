"""Let Hypothesis steer towards a case on which SMC is wrong for no known cause."""

from collections.abc import Sequence

import hypothesis
import numpy as np
from hypothesis import Phase
from hypothesis import strategies as st

from validation._catalogue.planned import PlannedCase
from validation._catalogue.structured_strategies import cases
from validation._catalogue.twins import load_twin
from validation._core.errors import UserCodeError
from validation._core.results import CaseResult
from validation._references.case import Case, renamed
from validation._references.cases import reference_of
from validation._references.entry import Form
from validation._references.families import FAMILIES
from validation._run.generate import search_settings
from validation._sampled.twins import check_twin, could_not_run, summarise
from validation._samplers import SAMPLERS, Effort
from validation._samplers.hazards import known_cause

_GLANCE = Effort(chains=2, draws=2000)
_CRASH = 1e6  # Hypothesis takes finite scores only.


def hunt_name(form: Form) -> str:
    return f"hunt: {form}, worst"


def hunt(
    families: Sequence[str], form: Form, examples: int, seed: int, false_alarm: float, effort: int
) -> CaseResult:
    """The worst case found is judged on fresh draws, so choosing it raises no false alarms."""
    errors: dict[Case, float] = {}

    @hypothesis.seed(f"{seed} {hunt_name(form)}")
    @search_settings(examples, Phase.target)
    @hypothesis.given(
        st.one_of(
            [
                cases(FAMILIES[family], form=form)
                for family in families
                if form in FAMILIES[family].forms
            ]
        )
    )
    def glance(case: Case) -> None:
        hypothesis.assume(known_cause([case], particles=True) is None)
        errors[case] = evidence_error(case, seed)
        hypothesis.target(errors[case])

    try:
        glance()
    except hypothesis.errors.Unsatisfiable:
        cause = "Every generated case had a known cause. Raise --hunt."
        return summarise(hunt_name(form), [could_not_run("evidence", cause)])
    worst = max(errors, key=errors.__getitem__)
    named = renamed(worst, f"{hunt_name(form)} of {len(errors)}")
    return check_twin(PlannedCase(named, "smc"), seed, false_alarm, effort)


def evidence_error(case: Case, seed: int) -> float:
    twin, rng = load_twin(case), reference_of(case).stream(seed, "hunt")
    try:
        sampled = SAMPLERS["smc"].sample(twin, _GLANCE, rng)
    except UserCodeError:  # The full checks name the crash.
        return _CRASH
    error = abs(np.mean(np.asarray(sampled.log_evidences)) - case.log_evidence)
    return float(np.fmin(error, _CRASH))
