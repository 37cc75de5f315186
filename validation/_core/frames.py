"""Results as pandas and ArviZ hold them."""

from collections.abc import Iterable
from typing import Any

from validation._core.arrays import Named
from validation._core.results import Candidate, Result, worst

_OF_A_CHECK = "verdict", "fault", "sampler", "error", "would_catch", "p_value", "message"


def moments_frame(result: Result) -> Any:
    import pandas

    rows = {
        row.quantity: [row.exact, row.sampler.value, row.sampler.error]
        for row in result.comparisons
    }
    return pandas.DataFrame.from_dict(rows, "index", float, ["exact", "draws", "error"])


def checks_frame(checks: Iterable[Result]) -> Any:
    import pandas

    rows = {each.check: each.model_dump(mode="json", include={*_OF_A_CHECK}) for each in checks}
    return pandas.DataFrame.from_dict(rows, "index", columns=_OF_A_CHECK)


def models_frame(models: list[Candidate]) -> Any:
    import pandas

    rows = [
        model.model_dump(
            include={"prior_probability", "log_evidence", "log_bayes_factor", "probability"}
        )
        | {
            "smc_log_evidence": model.smc_log_evidence.value,
            "smc_error": model.smc_log_evidence.error,
            "verdict": str(worst(check.verdict for check in model.checks))
            if model.checks
            else None,
        }
        for model in models
    ]
    return pandas.DataFrame(rows, index=[model.name for model in models])


def as_arviz(draws: Named) -> Any:
    import arviz

    if int(arviz.__version__.split(".")[0]) < 1:
        return arviz.from_dict(posterior=draws)
    return arviz.from_dict({"posterior": draws})
