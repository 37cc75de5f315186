"""Put a structured case into its PyMC twin."""

from importlib import import_module
from typing import Any

from analytic import ChangePoint, Clusters, InputError, Mixture, VariableSelection
from validation._core.support import REAL
from validation._references import priors, structures
from validation._references.case import Case, conjugate_prior, has_labels
from validation._references.entry import Spelling
from validation._references.numbers import plain_numbers


def spellings(case: Case) -> list[Spelling]:
    if isinstance(case.prior, ChangePoint | VariableSelection):
        return [Spelling.PLAIN, Spelling.INDICATOR]
    if has_labels(case):
        has_a_choice = case.prior.priors[1:] and len(case.data["y"])
        return [Spelling.PLAIN, Spelling.INDICATOR] if has_a_choice else [Spelling.PLAIN]
    prior = conjugate_prior(case)
    is_normal = any(p.support == REAL for p in priors.parameters(prior).values())
    can_shift = is_normal and not isinstance(prior, Mixture)
    return [Spelling.PLAIN, *([Spelling.NON_CENTRED] if can_shift else [])]


def build(case: Case, spelling: Spelling) -> Any:
    twins, each = import_module("pp_models"), structures.distributions(case.prior) or {}
    hyperprior = {name: (own.name, own.keywords) for name, own in each.items()}
    keys: dict[str, Any] = {**plain_numbers(case), **structures.functions(case.prior)}
    if isinstance(case.prior, ChangePoint | VariableSelection) or has_labels(case):
        keys["indicator"] = spelling is Spelling.INDICATOR
    if has_labels(case):
        twin = twins.clusters if isinstance(case.prior, Clusters) else twins.hidden_markov
        return twin(case.family, len(case.prior.priors), **keys)
    if isinstance(case.prior, ChangePoint):
        return twins.change_point(
            case.family, hyperprior, may_be_empty=case.prior.may_be_empty, **keys
        )
    if isinstance(case.prior, VariableSelection):
        return twins.variable_selection(
            case.family, hyperprior, inclusion=case.prior.inclusion, **keys
        )
    groups, centred = structures.group_index(case.posterior), spelling is Spelling.PLAIN
    return twins.hierarchy(case.family, hyperprior, groups=groups, centred=centred, **keys)


def require_a_twin(case: Case) -> None:
    each, prior = structures.distributions(case.prior), conjugate_prior(case)
    instead = "Write the model yourself, and use check_model or check_draws"
    if each is None or not all(own.name for own in each.values()):
        raise InputError("hyperprior", f"has a twin only if it is in PyMC's words. {instead}")
    if isinstance(prior, Mixture) and (
        len(priors.parameters(prior)) > 1 or "wishart" in case.family
    ):
        raise InputError("prior", f"a {case.family} mixture has no structured twin. {instead}")
