"""A case as the plain numbers that a model is built from."""

import numpy as np

from analytic import Prior
from validation._core.arrays import Named
from validation._references import priors, structures
from validation._references.case import Case, conjugate_prior, has_labels, is_structured
from validation._references.entry import Quantity
from validation._references.families import FAMILIES


def is_single(prior: Prior) -> bool:
    """Whether it is neither a mixture nor a point mass."""
    return isinstance(prior, priors.Family)


def plain_numbers(case: Case) -> Named:
    """A nested mixture becomes a flat one, with its point masses last."""
    if not has_labels(case):
        return _of_a_prior(
            structures.fixed(case.prior) if is_structured(case) else case.prior, case
        )
    each = structures.distinct_priors(case.prior)
    prior = _stacked([(0.0, own) for own in each]) if each[1:] else each[0]
    return _of_a_prior(prior, case) | {"concentration": case.prior.concentration}


def _of_a_prior(prior: Prior | Named, case: Case) -> Named:
    if isinstance(prior, dict):  # The other keys follow from the unknowns.
        return prior | case.data
    if is_single(prior):
        return priors.hyperparameters(prior) | case.data
    slabs, spikes = priors.slabs(prior), priors.spikes(prior)
    sides = [side for p in priors.parameters(prior).values() for side in p.shape]
    none = {
        key: np.empty([0, *sides[:1] * axes])
        for key, axes in priors.prior_axes(FAMILIES[case.family].formula).items()
    }
    weights = np.exp([log_weight for log_weight, _ in slabs + spikes])
    return (_stacked(slabs) or none) | {"weights": weights} | case.data


def point_masses(case: Case) -> Named:
    return _stacked(priors.spikes(conjugate_prior(case)))


def _stacked(leaves: list[tuple[float, Prior]]) -> Named:
    each = [priors.hyperparameters(leaf) for _, leaf in leaves]
    return {key: np.stack([values[key] for values in each]) for key in (each[0] if each else ())}


def next_design(case: Case) -> Named:
    """The conditions of the observation that the predictive is about: those of the last one."""
    y, design = case.data["y"], {}
    for key, shape in priors.design_shapes(conjugate_prior(case)).items():
        if key not in case.data and key in priors.data_axes(FAMILIES[case.family].formula):
            continue  # It follows from the unknowns.
        if len(y):
            design[key] = np.asarray(case.data[key][-1] if key in case.data else y[-1].sum())
        elif FAMILIES[case.family].design[key] is Quantity.TRIALS:
            design[key] = np.asarray(10.0)
        else:
            design[key] = np.eye(*shape) if len(shape) == 2 else np.ones(shape)
    return design
