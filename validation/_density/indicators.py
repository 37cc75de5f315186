"""Compare the discrete variables that both models have, though each has summed them out."""

from collections.abc import Iterator

import numpy as np

from validation._core.wording import listed
from validation._density.derived import compare_values
from validation._density.residuals import Region
from validation._density.survey import Survey
from validation._languages.views import Summed
from validation._match.quantities import Quantity

_MOST_POINTS = 40
_UNLIKELY = 15


@np.errstate(all="ignore")
def compare_indicators(survey: Survey) -> Iterator[tuple[str, str | None]]:
    """For each name: what is wrong, or "" if nothing is, or None if it could not be compared."""
    models = [model for model in survey.link.models if isinstance(model, Summed)]
    shapes = [{name: model.whole.shapes[name] for name in model.whole.discrete} for model in models]
    found = survey.found[survey.found.is_sharp & (survey.found.region < Region.FAR)]
    if len(models) < 2 or shapes[0] != shapes[1] or not len(found) or survey.differs.any():
        return
    found = found[np.linspace(0, len(found) - 1, _MOST_POINTS).astype(int)]
    rng, slips = np.random.default_rng(0), []
    for origin, model in enumerate(models):
        values = model.draw_assignments(found.x[:, origin], rng)
        x = [own.with_assignments(found.x[:, k], values) for k, own in enumerate(models)]
        ours, theirs = (
            own.whole.log_density(x[k]) - found.heights[:, k] for k, own in enumerate(models)
        )
        ours, theirs = (np.where(logs > -np.inf, logs, -np.inf) for logs in (ours, theirs))
        # Far less likely values than the likeliest may have lost their digits.
        counts = np.maximum(ours, theirs) > np.maximum(ours, theirs).max() - _UNLIKELY
        slips.append(np.any(counts & (np.abs(ours - theirs) > 1e-6 + 10 * found.slack)))
    first, *others = shapes[0]
    text = (
        f"Given the other variables, the two give {listed(list(shapes[0]))} other "
        "probabilities: are labels swapped, or counted from another number?"
    )
    yield first, text if any(slips) else ""
    yield from ((name, "") for name in others)
    wholes = [model.whole for model in models]
    dependent = {*models[0].left_out, *models[1].left_out}
    names = sorted(dependent & {*wholes[0].derived} & {*wholes[1].derived})
    if names:
        yield from compare_values({n: [Quantity((n,))] * 2 for n in names}, wholes, x, 1e-6)
