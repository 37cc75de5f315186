"""Choose the samplers for a block of a user's model, and take it through their checks."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from analytic import Mixture
from validation._catalogue.twins import build_twin, require_within_reach, usual_spelling
from validation._core.results import Result
from validation._core.verdicts import Reading, conclude
from validation._languages.pymc.blocks import Block
from validation._languages.pymc.gaps import is_part_of_a_row
from validation._languages.pymc.predictions import predict_like
from validation._languages.pymc.summed import SummedOut
from validation._references import priors
from validation._references.case import Case
from validation._references.cases import Cases
from validation._references.structured import Structured
from validation._sampled.sampler_choice import choose_sampler
from validation._sampled.sampling import Sampling, Subject
from validation._sampled.twins import twin_subject
from validation._samplers import SAMPLERS
from validation._samplers.hazards import known_cause
from validation._samplers.smc import sample_by_strata

_MOST_STRATA = 16


def block_subject(block: Block, groups: Cases | Structured, with_twin: bool = False) -> Subject:
    model = block.as_written
    if isinstance(groups, Structured):
        twin = twin_subject(groups.case, usual_spelling(groups.case)), groups
        return Subject(lambda: model, block.names, twin=(lambda: twin) if with_twin else None)
    return Subject(
        lambda: model,
        block.names,
        None if groups.cases[1:] else partial(predict_like, block, groups.cases[0]),
        partial(_twins, groups, bool(model.discrete)) if with_twin else None,
    )


def _twins(groups: Cases, has_indicators: bool) -> tuple[Subject, Cases]:
    """Every group's twin goes into one model, since a sampler's faults grow with its dimension."""
    if has_indicators:  # SMC then meets no point mass, since it runs on each stratum apart.
        groups = Cases(*map(_without_point_masses, groups.cases))
    with pm.Model(model=None) as model:
        twins = []
        for index, case in enumerate(groups.cases):
            require_within_reach(case)
            with pm.Model(str(index)):
                twins.append(build_twin(case))
    outputs = {name: pm.math.stack([twin[name] for twin in twins]) for name in groups.parameters}
    return block_subject(Block(model, outputs), groups), groups


def _without_point_masses(case: Any) -> Case:
    if not (priors.spikes(case.prior) and priors.slabs(case.prior)):
        return case
    log_weights, slabs = zip(*priors.slabs(case.prior), strict=True)
    return Case(Mixture(slabs, np.exp(log_weights)) if slabs[1:] else slabs[0], **case.data)


def sample_block(
    block: Block, groups: Cases | Structured, sampling: Sampling, misleads_smc: bool, evidence: bool
) -> list[Result]:
    """SMC needs no compiler, so it serves wherever it can be trusted or NUTS cannot."""
    space, smc = SummedOut(block), SAMPLERS["smc"]
    nuts = SAMPLERS["pymc" if space.whole.discrete else "nutpie"]
    evidence = evidence and groups.log_evidence is not None
    if obstacle := _obstacle_to_smc(space):
        reading = Reading(shortfall=f"SMC cannot give an evidence: {obstacle}.")
        return sampling.checks(nuts) + ([conclude("evidence", reading)] if evidence else [])
    if space.whole.discrete:
        smc = replace(smc, sample=partial(sample_by_strata, [b.as_written for b in space.strata()]))
    needs_smc = any(choose_sampler(case, "auto").particles for case in groups.cases)
    is_trusted = not (misleads_smc or known_cause(groups.cases, particles=True))
    sampler = smc if needs_smc or space.whole.discrete or is_trusted else nuts
    return sampling.checks(sampler, smc) if evidence else [sampling.check("posterior", sampler)]


def _obstacle_to_smc(space: SummedOut) -> str | None:
    if space.assignments(_MOST_STRATA) is None:
        return f"it cannot move {' and '.join(space.whole.discrete)}; sum them out"
    if rows := [rv.name for rv in space.whole.model.free_RVs if is_part_of_a_row(rv)]:
        return f"it draws {' and '.join(rows)} from a density that PyMC counts as likelihood"
    try:
        space.block.as_written.draw_prior(2, np.random.default_rng(0))
    except (NotImplementedError, TypeError, ValueError):
        return "it starts from the prior, and the model cannot draw from its own"
    return None
