"""Settle a logo's concentration and p_c, and say what the evidence thinks of them."""

from typing import Literal

import numpy as np

from analytic import motif_posterior
from validation._core.arrays import Array
from validation._logo.cases import Settings

Setting = float | Literal["fit"]

# Unasked advice must be quick, so it rests on a sample of a long alignment.
_MOST_COLUMNS_FOR_ADVICE = 500
_MUCH_PREFERRED = np.log(100)


def settle(
    counts: Array, concentration: Setting, weights: list[float] | None, p_c: Setting
) -> tuple[Settings, list[str]]:
    """Give numbers for all the settings, and notes on those that were fitted or fit badly."""
    notes, columns = [], f"all {len(counts):,} columns"
    fitted = "fit" in (concentration, p_c)
    found = motif_posterior(counts if fitted else counts[:1], concentration, weights, p_c)
    if concentration == "fit":
        notes.append(f"The concentration is {found.concentration:.3g}, fitted to {columns}.")
        if found.concentration in (2, 1e4):
            notes.append("That is an end of the range that is tried, 2 to 10,000.")
    if p_c == "fit":
        notes.append(f"p_c is {found.p_c:.4g}, fitted to {columns}.")
        if found.p_c in (0, 1):
            notes.append("At that limit p(conserved) is the same everywhere, and ranks nothing.")
    if concentration != "fit":
        notes += _advice(counts, concentration, weights, p_c)
    return Settings(found.concentration, weights, found.p_c), notes


def _advice(
    counts: Array, concentration: float, weights: list[float] | None, p_c: Setting
) -> list[str]:
    some = counts
    if len(counts) > _MOST_COLUMNS_FOR_ADVICE:
        some = np.random.default_rng(0).choice(counts, _MOST_COLUMNS_FOR_ADVICE, replace=False)
    used = motif_posterior(some, concentration, weights, p_c)
    best = motif_posterior(some, "fit", weights, p_c)
    if (gain := float(np.sum(best.log_evidence - used.log_evidence))) < _MUCH_PREFERRED:
        return []
    sample = "" if some is counts else f" on {len(some)} of the columns"
    return [
        f"The evidence prefers a concentration of {best.concentration:.3g} to {concentration:g}, "
        f"by {gain:,.0f} nats{sample}. --concentration fit takes the best."
    ]
