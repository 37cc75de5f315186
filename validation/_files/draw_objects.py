"""Draws that are in memory: a mapping, ArviZ data, a data frame, or a sampler's own object."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from analytic import InputError
from validation._files.draws import Block, read_frame, read_mapping
from validation._files.frames import as_frame, is_frame


def read_draws_object(draws: Any, names: Collection[str]) -> list[Block]:
    """The libraries are known by their attributes, so that none has to be imported."""
    if isinstance(draws, np.ndarray):
        return [Block({"x": draws}, unnamed=True)]
    if hasattr(draws, "dims") and hasattr(draws, "variable") and not isinstance(draws, Mapping):
        return [Block({str(draws.name): draws})]  # ArviZ's extract() gives one variable bare.
    if hasattr(draws, "collect_schema"):  # A frame of polars may be lazy.
        draws = draws.lazy().collect()
    if is_frame(draws) and not isinstance(draws, Mapping):
        return read_frame(as_frame(draws), "draws", names)
    if hasattr(draws, "get_extra_fields"):
        return [Block(from_numpyro_run(draws)[0], is_in_order=True)]
    if hasattr(draws, "get_chain"):
        return [_from_emcee(draws)]
    if hasattr(draws, "run_nested") or hasattr(draws, "logwt"):
        return [_from_dynesty(draws)]
    if not isinstance(source := getattr(draws, "posterior", draws), Mapping):
        raise InputError(
            "draws",
            "must map each parameter to an array, or be an ArviZ object, a data frame, "
            "a sampler of NumPyro, emcee or dynesty, or files",
        )
    if hasattr(source, "data_vars"):
        return [Block(source)]
    return [Block(read_mapping(each, "draws")) for each in _by_length(source)]


def from_numpyro_run(run: Any) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """The draws of its `MCMC` object, and the sampler's statistics, as chains × draws."""
    if run.last_state is None:
        raise InputError("draws", "has no samples; run the sampler first")
    if not isinstance(samples := run.get_samples(group_by_chain=True), Mapping):
        samples = {"x": samples}  # A potential function's draws have no names.
    return samples, run.get_extra_fields(group_by_chain=True)


def _by_length(source: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A list of chains of unequal length gives a mapping for each."""
    if not isinstance(source, dict):
        return [source]
    ragged = {
        name: chains
        for name, chains in source.items()
        if isinstance(chains, list | tuple)
        and all(isinstance(chain, list | tuple) or np.ndim(chain) for chain in chains)
        and len(set(map(len, chains))) > 1
    }
    if len(set(map(len, ragged.values()))) != 1:
        return [source]
    return [
        source | {name: [chain] for name, chain in zip(ragged, each, strict=True)}
        for each in zip(*ragged.values(), strict=True)
    ]


def _from_emcee(sampler: Any) -> Block:
    """Each walker is a chain."""
    try:
        x = sampler.get_chain().swapaxes(0, 1)
    except AttributeError:
        raise InputError("draws", "has no steps stored; run the sampler first") from None
    named = getattr(sampler, "parameter_names", None) or {}
    return Block({"x": x} | {name: x[..., at] for name, at in named.items()}, unnamed=not named)


def _from_dynesty(sampler: Any) -> Block:
    """Its samples are sorted by their likelihood, which would pass for autocorrelation."""
    try:
        results = sampler.results if hasattr(sampler, "run_nested") else sampler
        samples, logs = np.asarray(results["samples"]), np.asarray(results["logwt"])
    except (KeyError, ValueError, IndexError):
        samples = logs = np.zeros(0)
    if not logs.size:
        raise InputError("draws", "has no samples; run the sampler first")
    order = np.random.default_rng(0).permutation(len(logs))
    return Block({"x": samples[None, order], "logwt": logs[None, order]}, ("logwt",), unnamed=True)


def evidence_from_dynesty(sampler: Any) -> tuple[float, float]:
    """Its last log evidence, and the standard error that it states."""
    try:
        results = sampler.results if hasattr(sampler, "run_nested") else sampler
        return float(results["logz"][-1]), float(results["logzerr"][-1])
    except (KeyError, ValueError, IndexError):
        raise InputError("log_evidences", "has no evidence; run the sampler first") from None
