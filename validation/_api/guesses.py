"""Settle which of a model's variables are the parameters, where the user has not said.

A guess may lead to a pass. It leads to a failure only if the model bears it out.
"""

from contextlib import suppress
from itertools import product
from typing import NoReturn

from analytic import InputError
from validation._checks.probing import Probe
from validation._core.readings import rivals
from validation._core.results import Result, Verdict
from validation._density.explain.layers import Layers
from validation._languages.pymc.blocks import shape_of
from validation._languages.pymc.mapping import Correspondence, about_groups, read_model
from validation._models.diagnosis.reading import has_the_likelihood, has_the_prior, is_borne_out
from validation._references import priors
from validation._references.cases import Cases


def likeliest(candidates: list[Correspondence], groups: Cases) -> Correspondence:
    """Choose among readings for a model that is to be sampled. The plainest comes first."""
    tests = product([has_the_likelihood, has_the_prior], candidates if candidates[1:] else [])
    return next((each for test, each in tests if test(each, groups)), candidates[0])


def require_borne_out(taken: Correspondence, probe: Probe | None, checks: list[Result]) -> None:
    """Ask what is meant, unless enough of the model is right as the guess has it."""
    if not (taken.inferred or taken.by_name):
        return
    if isinstance(groups := taken.reference, Cases):
        if is_borne_out(probe, bool(taken.inferred)) if probe else _has_either_part(taken, groups):
            return
        # A variable's name is good evidence, so it takes a rival that fits to put that in doubt.
        meant = taken.words if taken.inferred else _rival_of_the_names(taken, groups)
    else:
        is_sure = (
            Layers(probe).bear_out(bool(taken.inferred)) if probe else taken.has_the_likelihood
        )
        meant = None if is_sure or not taken.inferred else taken.words
    if meant:
        ask(taken, meant, next(check.message for check in checks if check.verdict is Verdict.FAIL))


def ask(taken: Correspondence, meant: dict[str, str], finding: str) -> NoReturn:
    doubted = taken.inferred or taken.by_name
    said = ", and ".join(f"the case's {name} the model's {taken.words[name]}" for name in doubted)
    if len(doubted) > 2:
        own = ", ".join(taken.words[name] for name in doubted)
        said = f"the case's ({', '.join(doubted)}) the model's ({own})"
    shapes = [shape_of(rv) for rv in taken.block.model.free_RVs]
    hint = about_groups(taken.reference, shapes) if isinstance(taken.reference, Cases) else ""
    order = " A list goes in the case's order." if any(w[0] == "[" for w in meant.values()) else ""
    raise InputError(
        "params",
        f"is {said}? That was a guess, and the model does not bear it out{hint}. Say what is meant "
        f"with params (--param): confirm params={meant}, or correct it.{order} "
        f"Under the guess, the check would say: "
        f"{' '.join(finding.split())}",
    )


def _has_either_part(taken: Correspondence, groups: Cases) -> bool:
    return has_the_likelihood(taken, groups) or has_the_prior(taken, groups)


def _rival_of_the_names(taken: Correspondence, groups: Cases) -> dict[str, str] | None:
    """Find another variable, or another scale, under which the model has the case's likelihood."""
    block, model = taken.block, taken.block.model
    given = {variable.name: value for variable, value in block.given.items()}
    others = [variable.name for variable in [*model.free_RVs, *model.deterministics]]
    for name in taken.by_name:
        own, support = taken.words[name], groups.parameters[name].support
        for words in [*(form.format(own) for form in rivals(name, support)), *others]:
            with suppress(InputError):  # It may have another shape.
                rival = next(read_model(model, groups, taken.words | {name: words}, given))
                if has_the_likelihood(rival, groups):
                    return rival.words
    # A free variable has no point mass. Beside an indicator, it is likely to be just the slab.
    is_slab = all(block.outputs[name] in model.free_RVs for name in taken.by_name)
    has_spikes = any(priors.spikes(case.prior) for case in groups.cases)
    if is_slab and has_spikes and block.as_written.discrete:
        return dict.fromkeys(taken.by_name, "<a Deterministic that holds the point mass too>")
    return None
