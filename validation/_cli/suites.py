"""Every suite that `--suite` can name."""

from analytic import InputError
from validation._catalogue import suites
from validation._catalogue.suites import Suite
from validation._logo.cases import lambda_items

SUITES = suites.SUITES | {
    "lambda": Suite("The motif and conservation models on the lambda operators", lambda_items)
}


def find_suite(name: str) -> Suite:
    if name not in SUITES:
        raise InputError("--suite", f"{name!r} is unknown; choose from {', '.join(SUITES)}")
    return SUITES[name]
