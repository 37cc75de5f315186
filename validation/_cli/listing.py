"""`crosscheck list`"""

from validation._cli.shared import stdout
from validation._references import priors
from validation._references.families import FAMILIES
from validation._report.terminal import plain, table
from validation._samplers import SAMPLERS
from validation._suites import SUITES


def list_choices() -> None:
    """List the families, the suites with their cases, and the samplers."""
    families = table("family", "prior keys", "data keys")
    for name, entry in FAMILIES.items():
        required, optional = priors.data_keys(entry.formula)
        keys = [*required, *(f"{key} (optional)" for key in optional)]
        families.add_row(name, ", ".join(entry.prior), ", ".join(keys))

    suites = table("suite", "holds")
    for name, suite in SUITES.items():
        suites.add_row(name, suite.description)
        for case in suite.names():
            suites.add_row("", plain(f"  {case}"))

    samplers = table("sampler", "is")
    samplers.add_row(
        "auto", "NUTS for a single prior; SMC for a mixture, a sum, or a density with a cliff"
    )
    for name, sampler in SAMPLERS.items():
        samplers.add_row(name, sampler.description + (" (an extra)" if sampler.extra else ""))
    samplers.add_row("MODULE:FUNCTION", "Your own")
    stdout().print(families, "", suites, "", samplers)
