"""A family's reference entry, read from its code so that the two cannot drift apart."""

from dataclasses import dataclass

from validation._catalogue.plain_twins import plain_twin
from validation._references import priors
from validation._references.entry import Entry


@dataclass(frozen=True)
class Description:
    summary: str
    fields: dict[str, list[str]]  # These are the lines under each heading.
    twin: str


def describe_family(entry: Entry) -> Description:
    formulas = entry.formula.formulas()
    required, optional = priors.data_keys(entry.formula)
    fields = {
        "Python": [f"analytic.{entry.formula.__name__}({', '.join(entry.prior)})"],
        "Data keys": [", ".join([*required, *(f"{key} (optional)" for key in optional)])],
        "Parameters": [", ".join(priors.parameter_axes(entry.formula))],
    }
    return Description(formulas.summary, fields | formulas.lines, plain_twin(entry))
