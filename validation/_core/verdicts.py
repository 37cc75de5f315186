"""The one place where a stochastic check becomes a verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from analytic import InputError
from validation._core.results import CheckName, Fault, Result, Verdict

FALSE_ALARM = 0.001
# A pass is withheld while the draws are this unlikely from a correct sampler, and while an error
# of the tolerated size is more likely than this.
DOUBT = 0.01


@dataclass(frozen=True)
class Reading:
    """What one batch of draws shows. Of the three texts, the verdict picks one."""

    p_value: float  # that the batch is correct, allowing for every statistic that was tried
    sharp: bool = False  # whether the batch could have shown an error of the tolerated size
    finding: str = ""  # the strongest sign of an error
    assurance: str = ""  # what a pass rules out
    shortfall: str = ""  # why the batch is not sharp, and what to change
    would_catch: float | None = None
    fault: Fault = "inference"
    details: dict[str, Any] = field(default_factory=dict)
    draws: dict[str, Any] | None = None


def decide(
    check: CheckName, read: Callable[[int, float], Reading], false_alarm: float, rounds: int = 1
) -> Result:
    """Call `read(attempt, level)` on fresh draws until the answer is clear or rounds run out.

    Every round gets an equal share of `false_alarm`, so drawing more never raises the rate.
    """
    require_rate(false_alarm)
    level = false_alarm / rounds
    for attempt in range(rounds):
        reading = read(attempt, level)
        verdict, message = _judge(reading, level)
        if verdict is not Verdict.INCONCLUSIVE:
            break
    return Result(
        check=check,
        verdict=verdict,
        message=message,
        would_catch=reading.would_catch,
        p_value=reading.p_value,
        false_alarm=false_alarm,
        fault=reading.fault if verdict is Verdict.FAIL else None,
        rounds=attempt + 1,
        **reading.details,
    )._with_draws(reading.draws)


def require_rate(false_alarm: float, field: str = "false_alarm") -> None:
    if not 0 < false_alarm < 0.5:
        raise InputError(field, f"must lie between 0 and 0.5; found {false_alarm}")


def require_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError("seed", f"must be a whole number from 0 up; found {seed!r}")


def _judge(reading: Reading, level: float) -> tuple[Verdict, str]:
    if reading.p_value < level:
        return Verdict.FAIL, reading.finding
    if reading.p_value < DOUBT:
        return Verdict.INCONCLUSIVE, (
            f"{reading.finding} That is suspicious (p = {reading.p_value:.1g}) but short of "
            "proof: repeat with a fresh seed and four times the effort."
        )
    # Written so that a NaN cannot pass.
    if reading.sharp and reading.p_value >= DOUBT:
        return Verdict.PASS, reading.assurance
    return Verdict.INCONCLUSIVE, reading.shortfall
