"""`check_fit`: the model's wiring, and every group of a fit, in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

from analytic import InputError
from validation._api.builder import build_model
from validation._api.languages import as_named
from validation._api.references import is_a_model
from validation._core import inputs
from validation._core.allowing import read_allow
from validation._core.results import Assessment
from validation._core.verdicts import FALSE_ALARM
from validation._draws.posterior import TOLERANCE
from validation._files.draw_loader import Loader
from validation._fit.check import judge_fit
from validation._fit.posterior import Posterior


def check_fit(
    fit: Any,
    model: Any,
    *,
    allow: Sequence[str] | str | None = None,
    data: Any = None,
    params: Mapping[str, Any] | None = None,
    discard: int = 0,
    tolerance: float = TOLERANCE,
    false_alarm: float = FALSE_ALARM,
    seed: int = 0,
) -> Assessment:
    """Judge how a model is put together, and everything that a fit of it stores.

    `fit` is an ArviZ object, or anything else that `check_draws` takes. It is judged on the data
    that it stored, and the model is left as it is. `allow` accepts questions, by their codes, as
    in ["divergences", "unused-variable:spare"]. `data` goes to a Stan file, or to a function that
    builds the model. The other options are those of `check_draws`.
    """
    inputs.require_settings(seed, false_alarm=false_alarm)
    inputs.positive("tolerance", tolerance)
    if not is_a_model(model):
        advice = "The fit comes first" if is_a_model(fit) else "For a case, use check_draws"
        raise InputError("model", f"must be a model, not a {type(model).__name__}. {advice}")
    allowed, named = read_allow(allow), as_named(build_model(model, None, data), ())
    posterior = Posterior(Loader(fit, discard=discard), params, tolerance, seed)
    return judge_fit(posterior, named, allowed, false_alarm)
