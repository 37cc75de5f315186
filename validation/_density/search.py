"""Search both models' spaces for a difference between their densities."""

from dataclasses import replace

import numpy as np

from validation._core.arrays import Array
from validation._core.contracts import NotApplicable
from validation._density import points
from validation._density.chains import run_chains
from validation._density.residuals import (
    DOUBLE,
    PLAIN,
    SINGLE,
    Region,
    Residuals,
    compare_at,
)
from validation._density.survey import Survey
from validation._match.link import Link
from validation._numerics.bulk import Bulk, find_bulk, has_another_mode, ordinary_points

_MOST_SEARCHED_TWICE = 50
# With a smaller misfit, a normal's draws can stand for the posterior's. A regression on fifty rows
# has about 1, and eight schools that are not centred have 2 or more.
_CLOSE = 1.5

Chosen = list[tuple[Array, int, Region]]  # Each has points, the side that they are of, and where.


@np.errstate(all="ignore")
def search(link: Link, rng: np.random.Generator, may_run_chains: bool) -> Survey:
    """Raises `NotApplicable` if even equal models need not have equal densities."""
    ordinary = [ordinary_points(model, rng) for model in link.models]
    bulks = _bulks(link, ordinary, rng)
    chosen = [
        (x, origin, region)
        for origin, (model, bulk) in enumerate(zip(link.models, bulks, strict=True))
        for x, region in [
            (bulk.draws, Region.BULK),
            (points.near_points(bulk, ordinary[origin]), Region.NEAR),
            (points.far_points(model, bulk, rng), Region.FAR),
        ]
    ]
    found = Survey(link, bulks, _compare_all(link, chosen, DOUBLE))
    if edges := _edges(found):
        found = replace(found, found=found.found + _compare_all(link, edges, DOUBLE))
    signs = found.found.orientation[found.found.is_sharp & (found.found.region < Region.FAR)]
    if len(set(signs)) > 1:
        raise NotApplicable(
            "several values of one model's variables give the same point of the other"
        )
    if found.is_suspect(found.found).any() and any(m.holds_32_bit_numbers for m in link.models):
        found = Survey(link, bulks, _compare_all(link, chosen + edges, SINGLE), SINGLE)
    if not found.differs.any():
        return found
    # How much the difference matters turns on where the mass really is.
    each = list(zip(link.models, bulks, ordinary, strict=True))
    is_close = all(bulk.misfit < _CLOSE for bulk in bulks)
    if is_close and not any(has_another_mode(*own, rng) for own in each):
        return replace(found, knows_the_bulk=True)
    return _with_chains(found, [run_chains(*own, rng) for own in each]) if may_run_chains else found


def _with_chains(found: Survey, runs: list[tuple[Bulk, bool]]) -> Survey:
    bulks, have_mixed = zip(*runs, strict=True)
    drawn: Chosen = [(bulk.draws, origin, Region.BULK) for origin, bulk in enumerate(bulks)]
    earlier = replace(found.found, region=found.found.region.clip(Region.NEAR))
    every = _compare_all(found.link, drawn, found.precision) + earlier
    return Survey(found.link, list(bulks), every, found.precision, all(have_mixed))


def _compare_all(link: Link, chosen: Chosen, precision: float) -> Residuals:
    first, *rest = (compare_at(link, *each, precision) for each in chosen)
    found = sum(rest, first)
    usual = found.slack[found.is_compared & (found.region == Region.BULK)]
    if precision == DOUBLE or not usual.size:
        return found
    # At one point the slopes may happen to cancel, and the rounding of the data does not.
    return replace(found, slack=found.slack + np.median(usual))


def _bulks(link: Link, ordinary: list[Array], rng: np.random.Generator) -> list[Bulk]:
    """Each model is searched, unless they are large and agree in the first one's bulk."""
    first = int(link.models[1].has_gradient or not link.models[0].has_gradient)
    starts = [np.vstack([ordinary[k], link.carry(ordinary[1 - k], 1 - k)]) for k in (0, 1)]
    starts = [each[np.isfinite(each).all(1)] for each in starts]
    bulks = {first: (bulk := find_bulk(link.models[first], starts[first], rng))}
    other, second = link.models[1 - first], starts[1 - first]
    if other.size > _MOST_SEARCHED_TWICE:
        found = compare_at(link, np.vstack([bulk.centre, bulk.draws]), first, Region.BULK)
        carried = found.x[:, 1 - first]
        if found.is_compared.all() and np.ptp(found.residual) < PLAIN:
            level = bulk.level + np.median(found.heights[:, 1 - first] - found.heights[:, first])
            draws = carried[0] + (carried[1:] - carried[0]) * 1.1  # They are then fresh points.
            bulks[1 - first] = replace(
                bulk, centre=carried[0], draws=draws, path=carried[:0], level=level, root=None
            )
        second = np.vstack([second, carried[np.isfinite(carried).all(1)]])
    if len(bulks) == 1:
        bulks[1 - first] = find_bulk(other, second, rng)
    return [bulks[0], bulks[1]]


def _edges(so_far: Survey) -> Chosen:
    """A density may end inside its model's space, as it does under a `Potential`."""
    found, edges = so_far.found, []
    for origin, model in enumerate(so_far.link.models):
        own = found[found.origin == origin]
        inside = own.x[own.has_mass[:, origin], origin]
        # If the other model goes on there, that is a difference already.
        outside = own.x[~own.has_mass.any(1) & np.isfinite(own.x[:, origin]).all(1), origin]
        if len(inside) and len(outside):
            edges.append((points.beside_the_edges(model, inside[0], outside), origin, Region.FAR))
    return edges
