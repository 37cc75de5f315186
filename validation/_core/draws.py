"""The one carrier of draws, whether a sampler made them or a file held them."""

from dataclasses import dataclass

from validation._core.arrays import Array, Named


@dataclass(frozen=True)
class Draws:
    arrays: Named  # Each is chains × draws × the variable's shape.
    log_evidences: Array | None = None  # There is one for each independent run.
    log_weights: Array | None = None  # Importance weights are chains × draws.
    notes: tuple[str, ...] = ()  # These say how the draws were made or read.
    guessed: str = ""  # This parameter was taken from an array with no name.
    is_in_order: bool = False  # The chains were labelled, so they are not interleaved.
    # The sampler evaluated the density alone, and its gradient, this often. Tuning counts too.
    densities: int | None = None
    gradients: int | None = None
