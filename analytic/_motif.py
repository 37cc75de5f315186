"""Columns of an alignment, each with its own letter probabilities under a mixture prior."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from analytic import _inputs, _keys, _marginals
from analytic._dirichlet import DirichletMultinomial, FloatTallies
from analytic._empirical_bayes import best_weights
from analytic._inputs import Array, InputError, Named
from analytic._mixture import Mixture, read_log_weights
from analytic._prior import quietly

_CHUNK_NUMBERS = 65_536  # so that each step's arrays stay in the processor's cache
_MOST_LETTERS = 64
# Past this, plain floats would no longer give nine digits.
_LARGEST = 1e9
# At 1 every component is the flat prior, so a fit stays clear of that.
_CONCENTRATIONS = np.geomspace(2, 1e4, 13)


def motif_prior(
    letters: int = 4, concentration: float = 50, weights: ArrayLike | None = None
) -> Mixture:
    """One Dirichlet for each letter, with `concentration` on that letter and 1 on the others."""
    if not isinstance(letters, Integral) or not 2 <= letters <= _MOST_LETTERS:
        raise InputError("letters", f"must be a whole number from 2 to {_MOST_LETTERS}")
    favoured = _one("concentration", _keys.POSITIVE, concentration)
    if read_log_weights(weights, letters).ndim != 1:
        raise InputError("weights", "must be a flat list")
    alphas = np.where(np.eye(letters, dtype=bool), favoured, 1.0)
    return Mixture([DirichletMultinomial(alpha) for alpha in alphas], weights)


def conservation_prior(
    letters: int = 4, concentration: float = 50, weights: ArrayLike | None = None, p_c: float = 0.5
) -> Mixture:
    """The motif prior with probability `p_c`, and otherwise the flat Dirichlet."""
    chance = _one("p_c", _keys.PROBABILITY, p_c)
    motif = motif_prior(letters, concentration, weights)
    return Mixture([motif, DirichletMultinomial(np.ones(letters))], [chance, 1 - chance])


@dataclass(frozen=True, eq=False)
class MotifPosterior:
    """Made by `motif_posterior`. Each array has one entry, or one row, for each column.

    An evidence is the probability of a column's counts, multinomial coefficient included.
    """

    counts: Array
    concentration: float
    p_c: float
    weights: Array  # p(component | column), under the motif prior
    mean_mixture: Array
    mean_uniform: Array
    p_conserved: Array
    log_evidence: Array  # under the conservation prior
    log_evidence_mixture: Array
    log_evidence_uniform: Array

    @property
    def mean_conservation(self) -> Array:
        """The posterior mean under the conservation prior."""
        share = self.p_conserved[:, None]
        return np.asarray(share * self.mean_mixture + (1 - share) * self.mean_uniform)

    @quietly
    def intervals(self, mass: float = 0.95) -> dict[str, tuple[Array, Array]]:
        """Each letter's equal-tailed interval, under the `"mixture"` and the `"uniform"` prior."""
        tail = (1 - _one("mass", _keys.PROBABILITY, mass)) / 2
        own = self.counts
        others = (own.sum(-1, keepdims=True) - own) + (own.shape[-1] - 2)
        # All components but a letter's own give it the same marginal.
        favoured = _marginals.Beta(own + self.concentration, others + 1)
        rest = _marginals.Beta(own + 1, others + self.concentration)
        mixed = _marginals.TwoBetas(self.weights, favoured, rest)
        flat = _marginals.Beta(own + 1, others + 1)
        low, high = np.asarray(tail), np.asarray(1 - tail)
        return {
            "mixture": (mixed.quantile(low), mixed.quantile(high)),
            "uniform": (flat.quantile(low), flat.quantile(high)),
        }


@quietly
def motif_posterior(
    counts: ArrayLike,
    concentration: float | Literal["fit"] = 50,
    weights: ArrayLike | None = None,
    p_c: float | Literal["fit"] = 0.5,
) -> MotifPosterior:
    """For `counts` of columns × letters, which may be fractions.

    With `"fit"`, `p_c` or `concentration` is the value under which all the columns together are
    most probable. The concentration is sought from 2 to 10,000.
    """
    tallies = _keys.NON_NEGATIVE.read("counts", counts)
    if tallies.ndim != 2 or not len(tallies) or not 2 <= tallies.shape[1] <= _MOST_LETTERS:
        expected = f"columns × letters, with 2 to {_MOST_LETTERS} letters"
        raise InputError("counts", f"has shape {tallies.shape}; expected {expected}")
    if isinstance(concentration, str) and concentration == "fit":
        concentration = _best_concentration(tallies, weights, p_c)
    favoured = np.asarray(_one("concentration", _keys.POSITIVE, concentration))
    for field, values in {"counts": tallies, "concentration": favoured}.items():
        _inputs.require(field, values, values <= _LARGEST, f"must be at most {_LARGEST:g}")
    letters = tallies.shape[1]
    if isinstance(p_c, str) and p_c == "fit":
        found = _by_chunks(
            conservation_prior(letters, concentration, weights), tallies, concentration
        )
        both = np.stack([found["log_evidence_mixture"], found["log_evidence_uniform"]], -1)
        shares = best_weights(both)
        p_c = float(shares[0] / shares.sum())
    found = _by_chunks(
        conservation_prior(letters, concentration, weights, p_c), tallies, concentration
    )
    return MotifPosterior(tallies, float(concentration), float(p_c), **found)


def _best_concentration(
    counts: Array, weights: ArrayLike | None, p_c: float | Literal["fit"]
) -> float:
    from scipy.optimize import minimize_scalar

    def misfit(log: float) -> float:
        return -float(motif_posterior(counts, np.exp(log), weights, p_c).log_evidence.sum())

    logs = np.log(_CONCENTRATIONS)
    if np.ptp(misfits := [misfit(log) for log in logs]) < 1e-6:
        return 50.0  # The data say nothing of it, as with one sequence.
    best = int(np.argmin(misfits))
    around = logs[max(best - 1, 0)], logs[min(best + 1, len(logs) - 1)]
    found = minimize_scalar(misfit, bounds=around, options={"xatol": 1e-4})
    return float(np.exp(found.x) if found.fun < misfits[best] else _CONCENTRATIONS[best])


def _by_chunks(prior: Mixture, counts: Array, concentration: float) -> Named:
    found: Named = {}
    size = _CHUNK_NUMBERS // counts.shape[1]
    for start in range(0, len(counts), size):
        for key, values in _update(prior, counts[start : start + size], concentration).items():
            if key not in found:
                found[key] = np.empty((len(counts), *values.shape[1:]))
            found[key][start : start + size] = values
    return found


def _update(prior: Mixture, counts: Array, concentration: float) -> Named:
    """The mixture's own formulas, below the public methods, which would refuse fractions."""
    motif, flat = prior.components
    statistics = FloatTallies(counts, concentration + counts.shape[1])
    posterior = prior._after(statistics)
    conserved, free = posterior.components
    return {
        "weights": np.exp(conserved._state["log_weights"]),
        "mean_mixture": conserved._mean()["theta"],
        "mean_uniform": free._mean()["theta"],
        "p_conserved": posterior.weights[:, 0],
        "log_evidence": prior._log_fit(statistics) + statistics.constant,
        "log_evidence_mixture": motif._log_fit(statistics) + statistics.constant,
        "log_evidence_uniform": flat._log_fit(statistics) + statistics.constant,
    }


def _one(field: str, kind: _keys.Key, value: object) -> float:
    if (array := kind.read(field, value)).ndim:
        raise InputError(field, "must be one number")
    return float(array)
