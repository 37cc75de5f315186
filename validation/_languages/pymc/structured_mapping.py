"""Find a structured case's parameters among a model's variables."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from analytic import ChangePoint, InputError
from validation._core.arrays import Array
from validation._core.expressions import read_params
from validation._core.readings import has_the_shape
from validation._core.support import Integers
from validation._languages.pymc import mapping
from validation._languages.pymc.blocks import Block
from validation._languages.pymc.candidates import Candidate, Sample, reordered
from validation._languages.pymc.mapping import Correspondence
from validation._languages.pymc.orders import group_orders
from validation._references.structured import Structured, WithSlab

_MOST_TRIED, _MOST_CHECKED = 2000, 6

Choice = dict[str, Candidate]


def read_structured(
    model: pm.Model, reference: Structured, params: object, given: object
) -> list[Correspondence]:
    """Those under which the model has the case's likelihood come first, and then the plainest.

    A variable that has a parameter's name and shape is always taken to be that parameter.
    """
    variables = {v.name: v for v in [*model.free_RVs, *model.deterministics]}
    whole = Block(model, {}, mapping.read_given(model, given, variables))
    pieces = read_params(params, reference.whole)
    mapped = {name: mapping.in_words(each) for name, each in pieces.items()}
    open_ones = {n: v for n, v in variables.items() if whole.free_behind(v)}
    used = {n: v for n, v in open_ones.items() if whole.free_behind(v).isdisjoint(whole.unused)}
    own = {mapped[name]: mapping.joined(each, variables) for name, each in pieces.items()}
    if not (used or open_ones):
        raise InputError("model", "has no free variable")
    sample, problems = Sample(whole, (used or open_ones) | own), []
    for form in _forms(reference, sample, mapped):
        try:
            options = _options(form, sample, mapped)
        except InputError as problem:
            problems.append(problem)
            continue
        if found := _ranked(form, sample, options):
            return [_as_taken(each, form, whole, sample, mapped) for each in found]
    advice = f"Say which is which with params (--param). {mapping.IF_NO_CASE_FITS}"
    names = ", ".join(reference.whole)
    raise (
        problems[0] if problems else InputError("model", f"does not hold all of {names}. {advice}")
    )


def _forms(reference: Structured, sample: Sample, mapped: dict[str, str]) -> list[Structured]:
    """Those that have the model's dimension; or, if none has, those that can be sampled."""
    space, plain = sample.space, reference.forms()
    forms = plain
    if "included" in reference.whole:
        forms = [WithSlab(reference.case, False), WithSlab(reference.case, True), *plain[1:]]

    def dimensions(form: Structured) -> tuple[int, int]:
        sizes = [(isinstance(p.support, Integers), p.dimension) for p in form.parameters.values()]
        return sum(n for whole, n in sizes if not whole), sum(n for whole, n in sizes if whole)

    own = space.size, int(space.is_indicator.sum())
    fitting = [form for form in forms if dimensions(form) == own]
    fitting += [form for form in forms if dimensions(form) == (own[0], 0) != own]
    return [form for form in fitting or plain if mapped.keys() <= form.parameters.keys()] or plain[
        :1
    ]


def _options(form: Structured, sample: Sample, mapped: dict[str, str]) -> list[list[Candidate]]:
    found = []
    for name, parameter in form.parameters.items():
        own = (
            sample.candidates[mapped[name]]
            if name in mapped
            else sample.named(name, parameter.shape)
        )
        if own and not mapping.fits(shape := own.values.shape[1:], (1, *parameter.shape)):
            problem = (
                f"the model's {own.words} has shape {shape}, but the case's has {parameter.shape}"
            )
            raise InputError(name, problem)
        found.append([own] if own else sample.guesses(name, parameter, form.case))
        if not found[-1]:
            has = ", ".join(
                f"{c.words} {c.values.shape[1:]}"
                for c in sample.candidates.values()
                if c.variable.name
            )
            raise InputError(
                name,
                f"no variable has its range and its shape, {parameter.shape}; the model has {has}. "
                f"params (--param) takes a name, an expression or a list of them. "
                f"{mapping.IF_NO_CASE_FITS}",
            )
    return found


@np.errstate(all="ignore")
def _ranked(form: Structured, sample: Sample, options: list[list[Candidate]]) -> list[Choice]:
    block = sample.space.block
    needed = block.free_behind(*block.outputs.values())
    places = islice(product(*(range(len(each)) for each in options)), 20 * _MOST_TRIED)
    covering: list[Choice] = []
    others: list[Choice] = []
    for place in sorted(places, key=sum)[:_MOST_TRIED]:
        choice = {n: each[k] for n, each, k in zip(form.parameters, options, place, strict=True)}
        sources = [source for own in choice.values() for source in own.sources]
        if len(set(sources)) == len(sources):
            covers = block.free_behind(*(own.variable for own in choice.values())) >= needed
            (covering if covers else others).append(choice)
    plain = covering or others
    orders = group_orders(block.model, form.case)
    every = (each for choice in plain for each in _in_each_order(choice, form, orders))
    fitting = (choice for choice in every if has_the_likelihood(choice, form, sample))
    plainest = (next(_in_each_order(choice, form, orders)) for choice in plain)
    return list(islice(fitting, _MOST_CHECKED)) or list(islice(plainest, _MOST_CHECKED))


def _in_each_order(
    choice: Choice, form: Structured, orders: list[tuple[Array, str]]
) -> Iterator[Choice]:
    """`orders` are those of the groups, if there are any."""
    if isinstance(form.case.prior, ChangePoint):
        # Within one variable, or against their names, segments in reverse are a slip.
        joined = [own.is_order_open for own in choice.values() if len(own.sources) > 1]
        orders = [(np.array([0, 1]), "")]
        orders += [(np.array([1, 0]), "in reverse")] if joined and all(joined) else []
    if not orders:
        yield choice
    for order, how in orders:
        if (np.diff(order) < 0).any():
            own = {n: p.shape for n, p in form.parameters.items() if p.shape[:1] == order.shape}
            yield choice | {n: reordered(choice[n], order, shape, how) for n, shape in own.items()}
        else:
            yield choice


def has_the_likelihood(choice: Choice, form: Structured, sample: Sample) -> bool:
    point = {n: choice[n].values.reshape(-1, *p.shape) for n, p in form.parameters.items()}
    expected = form.log_likelihood(point)
    return any(has_the_shape(found, expected) for found in sample.likelihoods)


def _as_taken(
    choice: Choice, form: Structured, whole: Block, sample: Sample, mapped: dict[str, str]
) -> Correspondence:
    words = {name: own.words for name, own in choice.items()}
    named = {n: sample.named(n, form.parameters[n].shape) for n in choice if n not in mapped}
    by_name = [n for n, own in named.items() if own and own.words == words[n]]
    inferred = [n for n in choice if n not in by_name and words[n] != mapped.get(n)]
    block = replace(whole, outputs={name: own.variable for name, own in choice.items()})
    mapping.require_open(block, words)
    with np.errstate(all="ignore"):
        fits = has_the_likelihood(choice, form, sample)
    taken = Correspondence(words, inferred, by_name, block, form, has_the_likelihood=fits)
    if not isinstance(form, WithSlab):
        return taken
    chances = pt.as_tensor(form.case.prior.inclusion)
    included = pt.set_subtensor(chances[form.entries], block.outputs["included"].ravel())
    outputs = {"included": included, "coef": included * block.outputs["coef"].ravel()}
    sampled = replace(block, outputs={**block.outputs, **outputs}), Structured(form.case)
    return replace(taken, to_sample=sampled)
