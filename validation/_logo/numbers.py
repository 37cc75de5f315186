"""A logo's numbers, as a table, CSV or JSON."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np

from analytic import MotifPosterior
from validation._core.arrays import Array, Named
from validation._logo.counts import MotifCounts

_CHUNK = 4096  # rows become Python numbers this many at a time


@dataclass(frozen=True)
class Logo:
    source: MotifCounts
    positions: range
    posterior: MotifPosterior
    notes: list[str]
    mass: float  # of the credible intervals
    gap_share: Array  # at each position

    def columns(self) -> Named:
        """Each has one entry, or one row of letters, for each position."""
        exact = self.posterior
        counts = exact.counts if (exact.counts % 1).any() else exact.counts.astype(int)
        found = {"position": np.array(self.positions), "counts": counts}
        keys = "weights", "mean_mixture", "mean_uniform", "p_conserved", "log_evidence"
        for key in (*keys, "log_evidence_mixture", "log_evidence_uniform"):
            found[key] = getattr(exact, key)
        for prior, (low, high) in exact.intervals(self.mass).items():
            found |= {f"low_{prior}": low, f"high_{prior}": high}
        return found | {"mean_conservation": exact.mean_conservation, "gap_share": self.gap_share}


def heights(chances: Array) -> Array:
    """Each letter's share of its column's information, in bits. An empty column has none."""
    from scipy.special import xlogy

    totals = chances.sum(1, keepdims=True)
    shares = chances / np.where(totals > 0, totals, 1)
    bits = np.log2(shares.shape[1]) + xlogy(shares, shares).sum(1, keepdims=True) / np.log(2)
    return shares * np.maximum(bits, 0)


def write_json(logo: Logo, out: TextIO, checks: dict[int, dict[str, Any]]) -> None:
    """A line for each position. `checks` holds SMC's numbers by position, or nothing."""
    exact = logo.posterior
    head = {
        "alphabet": logo.source.alphabet,
        "name": logo.source.name,
        "concentration": exact.concentration,
        "p_c": exact.p_c,
        "interval_mass": logo.mass,
        "log_evidence": float(exact.log_evidence.sum()),
        "notes": logo.notes,
    }
    out.write(json.dumps(head).removesuffix("}") + ', "positions": [')
    columns = logo.columns()
    for index, row in enumerate(_rows(list(columns.values()))):
        entry = dict(zip(columns, row, strict=True))
        if checks:
            entry["check"] = checks[entry["position"]]
        out.write(("," if index else "") + "\n" + json.dumps(entry))
    out.write("\n]}\n")


def write_csv(logo: Logo, out: TextIO) -> None:
    flat: Named = {}
    for key, values in logo.columns().items():
        names = (f"{key}_{letter}" for letter in logo.source.alphabet)
        flat |= {key: values} if values.ndim == 1 else dict(zip(names, values.T, strict=True))
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(flat)
    writer.writerows(_rows(list(flat.values())))


def write_table(logo: Logo, out: TextIO) -> None:
    """Of each column's most probable letter."""
    columns, alphabet = logo.columns(), logo.source.alphabet
    counts, top = columns["counts"], columns["mean_mixture"].argmax(1)
    keys = "counts", "mean_mixture", "low_mixture", "high_mixture", "mean_uniform"
    at_top = [np.take_along_axis(columns[key], top[:, None], 1)[:, 0] for key in keys]
    interval = f"{100 * logo.mass:g}% interval"
    line = "{:>8}  {:>6}  {:>15}  {:>7}  {:>14}  {:>5}  {:>12}\n"
    out.write(
        line.format("position", "letter", "count", "mixture", interval, "flat", "p(conserved)")
    )
    shown = [columns["position"], top, counts.sum(1), *at_top, columns["p_conserved"]]
    for position, letter, total, count, mean, low, high, flat, conserved in _rows(shown):
        out.write(
            line.format(
                *(position, alphabet[letter] if total else "-", f"{count:.7g} of {total:.7g}"),
                *(f"{mean:.3f}", f"{low:.3f} to {high:.3f}", f"{flat:.3f}", f"{conserved:.3f}"),
            )
        )


def _rows(columns: list[Array]) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(columns[0]), _CHUNK):
        yield from zip(*(each[start : start + _CHUNK].tolist() for each in columns), strict=True)
