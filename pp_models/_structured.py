"""Twins with unknowns, groups, a change point, coefficients that may be left out, or labels.

Each takes a family's name, and then the keys of its prior and its data. `hyperprior` maps each
unknown to the name of a PyMC distribution and its keywords. A key that is no unknown is numbers, or
a function of the unknowns that its arguments name.
"""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from pp_models._data import counts, reals
from pp_models._parts import FAMILIES, Likelihood, Variables

Hyperprior = Mapping[str, tuple[str, Mapping[str, float]]] | None


def hierarchy(
    family: str,
    hyperprior: Hyperprior = None,
    *,
    groups: ArrayLike | None = None,
    centred: bool = True,
    **keys: Any,
) -> pm.Model:
    """`groups` numbers each observation's group, from 0.

    With `centred=False`, a normal parameter NAME is a `Deterministic` of standard normals NAME_z.
    """
    with pm.Model() as model:
        twin = _Twin(family, hyperprior, keys, centred)
        if groups is None:
            twin.observe(twin.draw(()))
        else:
            index, own = counts("groups", groups), twin.draw((int(np.asarray(groups).max()) + 1,))
            twin.observe({name: values[index] for name, values in own.items()})
    return model


def change_point(
    family: str,
    hyperprior: Hyperprior = None,
    *,
    indicator: bool = False,
    may_be_empty: str | None = None,
    **keys: Any,
) -> pm.Model:
    """The first `change` observations have the first set of parameters, and the rest the second.

    `may_be_empty` is "first", "second" or "either"; by default neither segment is.
    With `indicator`, change is a discrete variable. By default it is summed out, so that any
    sampler serves, and a uniform "selector" draws it afterwards from its conditional.
    """
    with pm.Model() as model:
        twin = _Twin(family, hyperprior, keys)
        own, size = twin.draw((2,)), twin.data["y"].shape[0]
        least = 0 if may_be_empty in ("first", "either") else 1
        most = size if may_be_empty in ("second", "either") else size - 1
        if indicator:
            change = pm.DiscreteUniform("change", least, most)
            segment = (pt.arange(size) >= change).astype("int64")
            twin.observe({name: values[segment] for name, values in own.items()})
            return model
        first, second = (twin.log_densities({n: v[k] for n, v in own.items()}) for k in (0, 1))
        before, after = (pt.concatenate([[0.0], pt.cumsum(v)]) for v in (first, second[::-1]))
        logs = (before + after[::-1])[least : most + 1]
        pm.Potential("observed", pt.logsumexp(logs) - pt.log(most - least + 1.0))
        ends = pt.cumsum(pt.exp(logs - pt.logsumexp(logs)))[:-1]
        pm.Deterministic("change", least + pt.sum(ends < pm.Uniform("selector")))
    return model


def variable_selection(
    family: str,
    hyperprior: Hyperprior = None,
    *,
    inclusion: ArrayLike,
    indicator: bool = False,
    **keys: Any,
) -> pm.Model:
    """coef = included · coef_slab, where each of included is 1 with its chance in `inclusion`.

    With `indicator` those are discrete variables. By default each is a uniform "selector" that lies
    below its chance, since SMC cannot move a discrete variable.
    """
    with pm.Model() as model:
        twin, chances = _Twin(family, hyperprior, keys), reals("inclusion", inclusion)
        if indicator:
            included = pm.Bernoulli("included", chances)
        else:
            selector = pm.Uniform("selector", shape=np.shape(inclusion))
            included = pm.Deterministic("included", (selector <= chances).astype("int64"))
        own = twin.draw((), names={"coef": "coef_slab"})
        twin.observe(own | {"coef": pm.Deterministic("coef", included * own["coef"])})
    return model


def clusters(
    family: str, count: int, concentration: ArrayLike = 1.0, *, indicator: bool = False, **keys: Any
) -> pm.Model:
    """Each observation has the parameters of one of `count` components, by Dirichlet `weights`.

    A key of the prior may have a first axis, with an entry for each component.
    With `indicator`, the `labels` are a discrete variable. By default they are summed out.
    """
    with pm.Model() as model:
        twin, weights = _Twin(family, None, keys), _shares("weights", concentration, (count,))
        own = twin.draw((count,))
        if indicator:
            labels = pm.Categorical("labels", weights, shape=len(keys["y"]))
            twin.observe({name: values[labels] for name, values in own.items()})
        else:
            logs = twin.log_densities_by_component(own, count) + pt.log(weights)
            pm.Potential("observed", pt.logsumexp(logs, axis=1).sum())
    return model


def hidden_markov(
    family: str, count: int, concentration: ArrayLike = 1.0, *, indicator: bool = False, **keys: Any
) -> pm.Model:
    """As `clusters`, but label j follows label i with the chance `transition[i, j]`.

    The first label is uniform. By default the forward algorithm sums the labels out.
    """

    def step(logs: Any, forward: Any, log_transition: Any) -> Any:
        return pt.logsumexp(forward[:, None] + log_transition, axis=0) + logs

    with pm.Model() as model:
        twin, size = _Twin(family, None, keys), len(keys["y"])
        log_transition = pt.log(_shares("transition", concentration, (count, count)))
        own = twin.draw((count,))
        if indicator:
            labels = pm.Categorical("labels", np.full(count, 1 / count), shape=size)
            pm.Potential("steps", (log_transition[labels[:-1], labels[1:]] + np.log(count)).sum())
            twin.observe({name: values[labels] for name, values in own.items()})
        elif size:
            logs = twin.log_densities_by_component(own, count)
            forward = logs[0] - np.log(count)
            if size > 1:
                forward = pytensor.scan(
                    step, [logs[1:]], [forward], [log_transition], return_updates=False
                )[-1]
            pm.Potential("observed", pt.logsumexp(forward))
    return model


def _shares(name: str, concentration: ArrayLike, shape: tuple[int, ...]) -> Any:
    if shape[0] == 1:
        return pt.ones(shape)
    alpha = reals("concentration", np.broadcast_to(concentration, shape))
    return pm.Dirichlet(name, alpha, shape=shape)


class _Twin:
    def __init__(
        self, family: str, hyperprior: Hyperprior, keys: dict[str, Any], centred: bool = True
    ) -> None:
        if family not in FAMILIES:
            raise ValueError(f"family: must be one of {', '.join(FAMILIES)}")
        self._parts, self._centred = FAMILIES[family], centred
        weights = keys.pop("weights", None)
        self._weights = (
            None if weights is None else reals("prior_weights", weights / np.sum(weights))
        )
        unknowns = {
            name: getattr(pm, kind)(
                name, **{k: reals(f"{name}_{k}", v) for k, v in keywords.items()}
            )
            for name, (kind, keywords) in (hyperprior or {}).items()
        }
        values = unknowns | {key: self._value(key, given, unknowns) for key, given in keys.items()}
        self._prior = _arguments(self._parts.prior, values)
        self.data = _arguments(self._parts.likelihood, values)

    def draw(self, size: tuple[int, ...], names: Mapping[str, str] | None = None) -> Variables:
        def rv(name: str, distribution: Any, transform: Any = None, **keywords: Any) -> Any:
            name = (names or {}).get(name, name)
            options = {"size": size or None} | (
                {"default_transform": transform} if transform else {}
            )
            if self._weights is not None:
                return pm.Mixture(name, self._weights, distribution.dist(**keywords), **options)
            if self._centred or distribution not in (pm.Normal, pm.MvNormal):
                return distribution(name, **keywords, **options)
            z = pm.Normal(f"{name}_z", shape=(*size, *keywords["mu"].shape))
            if distribution is pm.Normal:
                return pm.Deterministic(name, keywords["mu"] + keywords["sigma"] * z)
            root = pt.linalg.cholesky(keywords["cov"])
            return pm.Deterministic(name, keywords["mu"] + (root * z[..., None, :]).sum(-1))

        return self._parts.prior(rv, **self._prior)

    def observe(self, parameters: Variables) -> None:
        distribution, keywords, censoring = self._likelihood(parameters)
        distribution("observed", **keywords, observed=self.data["y"])
        if censoring is not None:
            pm.Potential("censoring", pt.broadcast_to(censoring, self.data["y"].shape))

    def log_densities(self, parameters: Variables) -> Any:
        distribution, keywords, censoring = self._likelihood(parameters)
        each = pm.logp(distribution.dist(**keywords), self.data["y"], warn_rvs=False)
        return each if censoring is None else each + censoring

    def log_densities_by_component(self, parameters: Variables, count: int) -> Any:
        """Observations × components."""
        each = [self.log_densities({n: v[k] for n, v in parameters.items()}) for k in range(count)]
        return pt.stack(each, axis=1)

    def _likelihood(self, parameters: Variables) -> Likelihood:
        return self._parts.likelihood(**self.data | parameters)

    def _value(self, key: str, given: Any, unknowns: Variables) -> Any:
        if not callable(given):
            return (counts if key in self._parts.counts else reals)(key, given)
        found = given(**_arguments(given, unknowns))
        return pt.stacklists(found) if isinstance(found, list) else pt.as_tensor(found)


def _arguments(function: Any, values: Variables) -> Variables:
    return {name: values[name] for name in inspect.signature(function).parameters if name in values}
