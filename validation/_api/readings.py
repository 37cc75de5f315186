"""The density check of a user's model, under each way to take its variables."""

from dataclasses import replace

from analytic import InputError
from validation._api import guesses
from validation._checks.density import DensityCheck, check_density, failed
from validation._core.arrays import count
from validation._core.contracts import NotApplicable
from validation._core.errors import describe
from validation._core.support import Integers
from validation._core.verdicts import Reading
from validation._density.explain.layers import Layers
from validation._languages.pymc.blocks import Block
from validation._languages.pymc.layered import Layered
from validation._languages.pymc.mapping import Correspondence
from validation._languages.pymc.summed import SummedOut
from validation._models.diagnosis import diagnose
from validation._references import priors
from validation._references.cases import Cases
from validation._references.structured import Structured


def first_to_pass(
    candidates: list[Correspondence], seed: int, accept_constant: bool, tolerance: float
) -> tuple[Correspondence, DensityCheck | NotApplicable]:
    """Find a way to take the variables under which the density passes, or is best explained."""
    tried: list[tuple[Correspondence, DensityCheck]] = []
    reasons = []
    for candidate in candidates:
        try:
            density = check_block(
                candidate.block, candidate.reference, seed, accept_constant, tolerance
            )
        except NotApplicable as reason:
            reasons.append(reason)
            if not tried and isinstance(candidate.reference, Cases):
                return guesses.likeliest(candidates, candidate.reference), reason
            continue
        except InputError:
            raise
        except Exception as error:  # Any operation of a user's graph may refuse.
            density = DensityCheck(Reading(crash=describe(error)))
        if density.reading.judge()[0]:
            return candidate, density
        tried.append((candidate, density))
    return max(tried, key=lambda pair: pair[1].strength) if tried else (candidates[0], reasons[0])


def check_block(
    block: Block,
    reference: Cases | Structured,
    seed: int,
    accept_constant: bool = False,
    tolerance: float = 0.0,
) -> DensityCheck:
    rng, own = reference.stream(seed, "density"), reference.parameters.items()
    counted = next((name for name, p in own if isinstance(p.support, Integers)), None)
    if isinstance(reference, Cases) and any(priors.spikes(case.prior) for case in reference.cases):
        raise NotApplicable("the case has a point mass")
    for rv in block.free_behind(*block.outputs.values()):
        if rv.dtype != "float64" and not (counted and "int" in rv.dtype):
            kind = "discrete" if "int" in rv.dtype else f"in {rv.dtype}"
            raise NotApplicable(f"a parameter depends on {rv.name}, which is {kind}")
    if isinstance(reference, Cases):
        return check_density(SummedOut(block), reference, rng, accept_constant, diagnose, tolerance)
    model = Layered(block, counted)
    found = check_density(
        model, reference, rng, accept_constant, lambda p: Layers(p).diagnosis(), tolerance
    )
    if found.probe and count(found.probe.ruled_out) and found.reading.finding:
        text, cause, strength = Layers(found.probe).diagnosis()
        reading = failed(
            f"{found.reading.finding}\n{text}".strip(), cause or found.reading.details["cause"]
        )
        return replace(found, reading=reading, strength=strength)
    return found
