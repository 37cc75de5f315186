"""Estimates, with the digits that they deserve."""

import math
from typing import Any

from validation._core.results import Comparison, Estimate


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
    return f"{value:#.{min(max(digits, 2), 12)}g}".rstrip(".")


def in_errors(row: Comparison) -> str:
    if row.difference is None:
        return "–"
    return f"{row.difference:+,.0f}" if abs(row.difference) >= 100 else f"{row.difference:+.1f}"


def worst_first(rows: list[Comparison]) -> list[Comparison]:
    """Those that disagree come first, and the rest keep their order."""
    return sorted(rows, key=lambda row: -abs(row.difference or 0) * row.disagrees)


def rounded(values: Any) -> str:
    """Nested lists of numbers, at six digits."""
    if isinstance(values, list):
        return f"[{', '.join(map(rounded, values))}]"
    is_fractional = isinstance(values, float) and not (values.is_integer() and abs(values) < 1e15)
    return f"{values:.6g}" if is_fractional else str(values).removesuffix(".0")
