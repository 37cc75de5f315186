"""Every suite that `--suite` can name, and their cases for pytest."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from analytic import InputError
from validation._catalogue import suites
from validation._catalogue.suites import Suite
from validation._logo.cases import lambda_items
from validation._references.case import Case, renamed

SUITES = suites.SUITES | {
    "lambda": Suite("The motif and conservation models on the lambda operators", lambda_items)
}


def find_suite(name: str, field: str = "--suite") -> Suite:
    if name not in SUITES:
        raise InputError(field, f"{name!r} is unknown; choose from {', '.join(SUITES)}")
    return SUITES[name]


def name_filter(patterns: Sequence[str], names: Sequence[str], field: str) -> Callable[[str], bool]:
    """A pattern picks the case of that name, or else each that holds it, in any letter case."""
    picked: set[str] = set()
    for pattern in patterns:
        text = pattern.strip().lower()
        found = [name for name in names if name.lower() == text]
        found = found or [n for n in names if text in n.lower() or fnmatchcase(n.lower(), text)]
        if not (text and found):
            raise InputError(field, f"{pattern!r} matches no case; choose from {'; '.join(names)}")
        picked.update(found)
    return lambda name: not patterns or name in picked


def suite_cases(suite: str = "default", only: str | Sequence[str] = ()) -> list[Case]:
    """The cases of a built-in suite, but for its generated ones. `only` is as `--only`.

    `check_sampler` gives a sampler the twin of each as the suite writes it, centred or not.
    """
    found = find_suite(suite, "suite")
    is_wanted = name_filter([only] if isinstance(only, str) else only, found.names(), "only")
    return [renamed(i.case, i.case.name, i.spelling) for i in found.chosen(is_wanted)]
