"""Find the sampler that a name stands for."""

from importlib.util import find_spec

from analytic import ChangePoint, InputError, VariableSelection
from validation._files.user_code import load_object
from validation._references.case import Case, conjugate_prior, parameters_of
from validation._references.families import FAMILIES
from validation._references.numbers import is_single
from validation._samplers import SAMPLERS, Sampler, from_function


def choose_sampler(case: Case, name: str, field: str = "--sampler") -> Sampler:
    if name == "auto":
        # A mixture's posterior may have separate modes, between which NUTS does not move.
        is_a_sum = isinstance(case.prior, ChangePoint | VariableSelection)
        is_smooth = is_single(conjugate_prior(case)) and FAMILIES[case.family].smooth
        has_a_cliff = "minimum" in parameters_of(case)
        name = "nutpie" if is_smooth and not (is_a_sum or has_a_cliff) else "smc"
    return find_sampler(name, field)


def find_sampler(name: str, field: str = "--sampler") -> Sampler:
    if ":" in name:
        if not callable(function := load_object(name)):
            raise InputError(field, f"{name} is not a function")
        return from_function(name, function)
    if name not in SAMPLERS:
        choices = ", ".join(["auto", *SAMPLERS])
        raise InputError(field, f"{name!r} is unknown; give MODULE:FUNCTION, or one of {choices}")
    if SAMPLERS[name].extra and find_spec(name) is None:
        advice = f'pip install {name}, or in a clone of this project, pip install ".[{name}]"'
        raise InputError(field, f"{name} is not installed. Run {advice}")
    return SAMPLERS[name]
