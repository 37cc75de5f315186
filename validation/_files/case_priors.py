"""The part of a case file that says what the prior is."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from analytic import (
    ChangePoint,
    Clusters,
    HiddenMarkov,
    Hierarchy,
    InputError,
    Mixture,
    PointMass,
    Prior,
    VariableSelection,
)
from validation._core import inputs
from validation._files.case_values import plain, read_number, read_table, within
from validation._references import priors, structures
from validation._references.entry import Entry
from validation._references.families import FAMILIES, find_family

MOST_NESTING = 8
MOST_COMPONENTS = 200
_LABELLED = {"clusters": Clusters, "states": HiddenMarkov}
LABEL_KEYS = *_LABELLED, "concentration"


def read_prior(entry: Entry, top: dict[str, Any]) -> Any:
    """Read `prior`, and every key that gives it a structure but `groups`."""
    if top.keys() & LABEL_KEYS:
        return _with_labels(entry, top)
    unknown = read_table("hyperprior", top.get("hyperprior", {}), priors.data_axes(entry.formula))
    in_the_data = unknown.keys() <= priors.data_axes(entry.formula).keys()
    if in_the_data and "prior" not in top:
        raise InputError("prior", "missing for a case, unless hyperprior has all of its keys")
    prior: Any
    if in_the_data:
        prior = _parse_prior(entry, top["prior"], "prior", 0, count(1))
        prior = Hierarchy(prior, unknown) if unknown else prior
    else:
        prior = _with_unknown_keys(entry, top.get("prior", {}), unknown)
    if not isinstance(has_change := top.get("change_point", False), bool):
        raise InputError("change_point", "must be true or false")
    if "may_be_empty" in top and not has_change:
        raise InputError("may_be_empty", "needs change_point = true")
    if "inclusion" not in top:
        return ChangePoint(prior, top.get("may_be_empty")) if has_change else prior
    if has_change:
        raise InputError("inclusion", "cannot be combined with a change point")
    return VariableSelection(prior, read_number("inclusion", top["inclusion"], 1))


def prior_keys(prior: Any) -> dict[str, Any] | None:
    """What `read_prior` reads back as the same prior. A file cannot hold a Python object."""
    if isinstance(prior, Prior):
        return {"prior": _prior_document(prior)}
    if isinstance(prior, structures.LabelledPrior):
        return _keys_with_labels(prior)
    each, rest = structures.distributions(prior), structures.fixed(prior)
    if each is None or structures.functions(prior) or not all(own.name for own in each.values()):
        return None
    keys = {
        "hyperprior": {name: str(own) for name, own in each.items()},
        "change_point": isinstance(prior, ChangePoint),
        "may_be_empty": prior.may_be_empty if isinstance(prior, ChangePoint) else None,
        "inclusion": plain(prior.inclusion) if isinstance(prior, VariableSelection) else None,
        "prior": _prior_document(rest)
        if isinstance(rest, Prior)
        else {k: plain(v) for k, v in rest.items()},
    }
    return {key: value for key, value in keys.items() if value}


def _with_labels(entry: Entry, top: dict[str, Any]) -> structures.LabelledPrior:
    """A list of priors with no weights has one for each component."""
    if not (key := next((key for key in _LABELLED if key in top), None)):
        raise InputError("concentration", "needs clusters or states")
    for other in "states", "hyperprior", "change_point", "may_be_empty", "inclusion", "steps":
        if other != key and top.get(other, False) is not False:
            raise InputError(other, f"cannot be combined with {key}")
    if "prior" not in top:
        raise InputError("prior", "missing for a case")
    prior: Any = _parse_prior(entry, value := top["prior"], "prior", 0, count(1))
    if isinstance(value, list) and "weight" not in read_table("prior", value[0]):
        prior = list(prior.components)
    return _LABELLED[key](prior, top[key], top.get("concentration", 1.0))


def _keys_with_labels(prior: structures.LabelledPrior) -> dict[str, Any]:
    each, alpha = [*map(_prior_document, structures.distinct_priors(prior))], prior.concentration
    return {
        structures.count_key(prior): len(prior.priors),
        "concentration": plain(alpha if alpha.min() < alpha.max() else alpha.min()),
        "prior": each if each[1:] else each[0],
    }


def _with_unknown_keys(entry: Entry, value: object, unknown: dict[str, Any]) -> Hierarchy:
    if isinstance(value, list):
        raise InputError("hyperprior", "beside a mixture, only keys of the data can be unknown")
    axes, table = priors.prior_axes(entry.formula), read_table("prior", value)
    with within("prior."):
        inputs.require_keys(table, [], axes, of=f"a {entry.name} prior")
        rest = {key: read_number(key, given, axes[key]) for key, given in table.items()}
    return Hierarchy(entry.formula, unknown, **rest)


def _parse_prior(
    entry: Entry, value: object, field: str, depth: int, leaves: Iterator[int]
) -> Prior:
    if not isinstance(value, list):
        if next(leaves) > MOST_COMPONENTS:
            raise InputError("prior", f"has more than {MOST_COMPONENTS} components")
        return _parse_single(entry, read_table(field, value), field)
    if depth == MOST_NESTING:
        raise InputError("prior", f"nests mixtures more than {MOST_NESTING} deep")
    if not 0 < len(value) <= MOST_COMPONENTS:
        raise InputError(field, f"must have from 1 to {MOST_COMPONENTS} components")
    tables = [read_table(f"{field}[{index}]", item) for index, item in enumerate(value)]
    weighted = any("weight" in table for table in tables)
    components, weights = [], []
    for index, table in enumerate(tables):
        place = f"{field}[{index}]"
        if weighted and "weight" not in table:
            raise InputError(f"{place}.weight", "missing; weight every component, or none")
        weights.append(read_number(f"{place}.weight", table.pop("weight", 1.0), axes=0))
        if set(table) == {"components"}:
            nested = _parse_prior(
                entry, table["components"], f"{place}.components", depth + 1, leaves
            )
            components.append(nested)
        else:
            components.append(_parse_prior(entry, table, place, depth + 1, leaves))
        inputs.positive(f"{place}.weight", weights[-1])
    with within(f"{field}: "):
        return Mixture(components, weights)


def _parse_single(entry: Entry, table: dict[str, Any], field: str) -> Prior:
    with within(f"{field}."):
        own = find_family(table.pop("family")) if "family" in table else _fitting(entry, table)
        if own is not entry:
            raise InputError(
                "family" if own.prior.keys() == entry.prior.keys() else next(iter(table), "family"),
                f"belongs to {own.name}, but the case is {entry.name}; families cannot be mixed",
            )
        parameters = priors.parameter_axes(entry.formula)
        is_point = bool(table) and table.keys() <= parameters.keys()
        keys = parameters if is_point else priors.prior_axes(entry.formula)
        inputs.require_keys(
            table, keys, of=f"a {entry.name} {'point mass' if is_point else 'prior'}"
        )
        values = {key: read_number(key, table[key], axes) for key, axes in keys.items()}
        return PointMass(entry.formula, **values) if is_point else entry.formula(**values)


def _fitting(entry: Entry, table: dict[str, Any]) -> Entry:
    """Another family, if the keys are exactly its and none of them is this family's."""
    others = (other for other in FAMILIES.values() if other.prior.keys() == table.keys())
    return next(others, entry) if table.keys().isdisjoint(entry.prior) else entry


def _prior_document(prior: Prior) -> Any:
    if not isinstance(prior, Mixture):
        return {key: plain(value) for key, value in priors.hyperparameters(prior).items()}
    return [
        {"weight": float(f"{weight:.14g}")}
        | ({"components": _prior_document(c)} if isinstance(c, Mixture) else _prior_document(c))
        for weight, c in zip(prior.weights, prior.components, strict=True)
    ]
