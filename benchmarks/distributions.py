"""Hunt for distributions whose random draws and log density disagree.

python -m benchmarks.distributions pymc|extras|numpyro [EXAMPLES [TEXT IN A NAME ...]]

Each is given parameters by Hypothesis, and goes through `check_model` alone. So do its truncated
and censored forms, where the library has them. `extras` needs pymc-extras.
"""

import logging
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from benchmarks import distribution_lists as lists
from validation import InputError, check_model, from_numpyro

# So many checks are run that the usual rate would give a false alarm in most hunts.
_FALSE_ALARM = 1e-6
_NOT_OFFERED = "NotImplementedError", "ImportError", "expects a scalar value"
_CUTS = 0.25, 0.85  # A form is cut at these quantiles of the plain distribution.

Build = Callable[[lists.Numbers], Any]


def in_pymc(make: lists.Make, form: str) -> Build:
    import pymc as pm

    def build(numbers: lists.Numbers) -> Any:
        plain = make(numbers)
        with pm.Model(model=None) as model:
            if form:
                many = pm.distributions.shape_utils.change_dist_size(plain, 1000)
                drawn = pm.draw(many, random_seed=0, mode="FAST_COMPILE")
                plain = getattr(pm, form).dist(plain, *np.quantile(drawn, _CUTS, method="nearest"))
            if not plain.ndim:
                plain = pm.distributions.shape_utils.change_dist_size(plain, 10)
            # A free hurdle variable gets a log transform, which leaves out its zeros.
            is_seen = "Hurdle" in str(plain.owner.op)
            model.register_rv(plain, "x", observed=np.ones(10) if is_seen else None)
        return model

    return build


def in_numpyro(make: lists.Make, form: str) -> Build:
    import jax
    import numpyro

    def build(numbers: lists.Numbers) -> Any:
        cuts: Any = (
            np.quantile(make(numbers).sample(jax.random.key(0), (1000,)), _CUTS) if form else []
        )

        def model() -> None:
            own = make(numbers)
            if form:
                own = numpyro.distributions.TruncatedDistribution(own, low=cuts[0], high=cuts[1])
            numpyro.sample("x", own if own.shape() else own.expand((10,)))

        return from_numpyro(model)

    return build


def hunt(name: str, build: Build, examples: int) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    every: list[lists.Numbers] = []

    # Hypothesis's first example is its plainest, which hides most mix-ups of parameters.
    @settings(
        max_examples=examples + 1,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.builds(lists.Numbers, *lists.STRATEGIES))
    def collect(numbers: lists.Numbers) -> None:
        every.append(numbers)

    collect()
    for numbers in every[1:]:
        try:
            found = check_model(build(numbers), false_alarm=_FALSE_ALARM)
            verdict, message = str(found.verdict), found.message
            if found.unchecked:
                verdict = "cannot be drawn"
        except (InputError, NotImplementedError, ValueError, TypeError, AssertionError) as error:
            verdict, message = "refused", repr(error)
        if any(words in message for words in _NOT_OFFERED):
            verdict = "not offered"
        outcomes[verdict] += 1
        if verdict not in ("pass", "not offered"):
            print(f"{name}: {verdict}, at {numbers}: {' '.join(message.split())[:400]}", flush=True)
    return outcomes


def main(library: str, examples: str = "3", *only: str) -> None:
    wrap = in_numpyro if library == "numpyro" else in_pymc
    forms = ["", "Truncated"] if library == "numpyro" else ["", "Truncated", "Censored"]
    outcomes: Counter[str] = Counter()
    for name, make, can_be_cut in getattr(lists, library)():
        for form in forms if can_be_cut else [""]:
            if not only or any(text in f"{form} {name}" for text in only):
                outcomes += hunt(f"{form} {name}".strip(), wrap(make, form), int(examples))
    print(", ".join(f"{outcome}: {count}" for outcome, count in outcomes.most_common()))


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in ("pymc", "extras", "numpyro"):
        sys.exit(__doc__)
    logging.disable(logging.CRITICAL)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
