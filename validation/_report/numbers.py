"""Estimates, with the digits that they deserve."""

import math

from validation._core.results import Estimate


def with_error(estimate: Estimate) -> str:
    if estimate.error is None:
        return like(estimate.value, estimate)
    return f"{like(estimate.value, estimate)} ± {estimate.error:.2g}"


def like(value: float | None, estimate: Estimate) -> str:
    """As many digits as the estimate's error leaves meaningful."""
    if value is None or not math.isfinite(value):
        return "–"
    if not (value and estimate.error and math.isfinite(estimate.error)):
        return f"{value:.4g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(estimate.error)) + 2
    return f"{value:#.{min(max(digits, 2), 15)}g}".rstrip(".")
