"""Checks of a caller's input. Each raises `InputError`, which names the field."""

from numbers import Integral

from analytic import InputError
from analytic._inputs import counts, numbers, positive, require_keys

__all__ = ["counts", "numbers", "positive", "require_keys"]

MOST_EFFORT = 16  # The last round of SMC then has 4 million particles.


def require_settings(seed: object = 0, effort: object = 1, false_alarm: float = 0.1) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError("seed", f"must be a whole number from 0 up; found {seed!r}")
    if effort not in range(1, MOST_EFFORT + 1) or not isinstance(effort, Integral):
        raise InputError("effort", f"must be a whole number from 1 to {MOST_EFFORT}")
    require_rate(false_alarm)


def require_rate(false_alarm: float, field: str = "false_alarm") -> None:
    if not 0 < false_alarm < 0.5:
        raise InputError(field, f"must lie between 0 and 0.5; found {false_alarm}")
