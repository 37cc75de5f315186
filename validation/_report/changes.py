"""What differs between two reports, beyond chance."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import stdtr

from validation._core.results import CaseResult, Report, Result, Verdict

# A change must also be this large. Standard errors miss some of what particles have in common.
_LEAST_SDS, _LEAST_WEIGHT, _LEAST_NATS = 0.1, 0.03, 0.05
_SDS_FROM_5_TO_95 = 3.29
_FREEDOM_OF_AN_ERROR = 30


class Kind(StrEnum):
    REGRESSION = "regression"
    UNSURE = "unsure"
    IMPROVEMENT = "improvement"
    CHANGE = "change"


@dataclass(frozen=True)
class Change:
    case: str
    kind: Kind
    what: str


@dataclass(frozen=True)
class _Shift:
    p_value: float
    is_large: bool
    change: Change


def compare_reports(old: Report, new: Report, false_alarm: float) -> tuple[list[Change], int]:
    """The changes, worst first, and the number of cases that could be compared."""
    before, after = ({case.name: case for case in report.cases} for report in (old, new))
    changes = [
        Change(n, Kind.UNSURE, "It is not in the new report.") for n in before if n not in after
    ]
    shifts: list[_Shift] = []
    compared = 0
    for name, now in after.items():
        then = before.get(name)
        # A search's case is what it found, and no part of the question.
        if then and (then.case == now.case or name.startswith("search: ")):
            compared += 1
            changes += _verdict_changes(then, now)
            shifts += _shifts(then, now)
        else:
            what = "Its prior or data differ" if then else "It is new"
            kind = Kind.CHANGE if now.verdict and not then else Kind.UNSURE
            changes.append(Change(name, kind, f"{what}, and its verdict is {now.verdict}."))
    changes += [s.change for s in shifts if s.is_large and s.p_value * len(shifts) < false_alarm]
    return sorted(changes, key=lambda change: list(Kind).index(change.kind)), compared


def _verdict_changes(then: CaseResult, now: CaseResult) -> list[Change]:
    checks, found = {check.check: check for check in now.checks}, []
    for old in then.checks:
        if (new := checks.get(old.check)) is None:
            found.append(Change(now.name, Kind.UNSURE, f"{old.check}: it was not run."))
        elif new.verdict is not old.verdict:
            cause = "" if new else f" {new.message}"
            what = f"{old.check}: {old.verdict} → {new.verdict}.{cause}"
            found.append(Change(now.name, _kind(old.verdict, new.verdict), what))
    kind = _kind(then.verdict, now.verdict)
    if then.verdict is not now.verdict and kind not in [change.kind for change in found]:
        found.append(Change(now.name, kind, f"{then.verdict} → {now.verdict}."))
    return found


def _kind(old: Verdict, new: Verdict) -> Kind:
    """Chance alone moves a verdict between `pass` and `inconclusive` now and then."""
    broken = Verdict.FAIL, Verdict.ERROR
    if new in broken:
        return Kind.UNSURE if old is Verdict.FAIL else Kind.REGRESSION
    if new is Verdict.PASS:
        return Kind.IMPROVEMENT if old in broken else Kind.CHANGE
    return Kind.UNSURE if old is Verdict.PASS else Kind.CHANGE


def _shifts(then: CaseResult, now: CaseResult) -> Iterator[_Shift]:
    checks = {check.check: check for check in now.checks}
    for old in then.checks:
        if (new := checks.get(old.check)) is not None:
            yield from _posterior_shifts(now.name, old, new)
            if then.log_evidence is not None and now.log_evidence is not None:
                yield from _evidence_shift(
                    now.name, _errors(old, then.log_evidence), _errors(new, now.log_evidence)
                )


def _posterior_shifts(case: str, old: Result, new: Result) -> Iterator[_Shift]:
    """Of quantiles and weights. The errors of moments mislead on a skewed posterior."""
    rows = {row.quantity: row for row in new.comparisons}
    for a in old.comparisons:
        label, b = a.quantity.partition("% quantile of ")[2], rows.get(a.quantity)
        if b is None or not (label or a.quantity.startswith("weight")):
            continue
        ends = [rows.get(f"{level}% quantile of {label}") for level in (5, 95)]
        low, high = np.array([row.exact if row else None for row in ends], dtype=float)
        unit = (high - low) / _SDS_FROM_5_TO_95 if label else 1.0
        table = np.array([[r.sampler.value, r.exact, r.sampler.error] for r in (a, b)], dtype=float)
        if unit > 0 and np.isfinite(table).all():
            errors, se = (table[:, 0] - table[:, 1]) / unit, np.hypot(*table[:, 2]) / unit
            least, units = (_LEAST_SDS, " sds") if label else (_LEAST_WEIGHT, "")
            yield _shift(case, f"the {a.quantity}", errors, se, _FREEDOM_OF_AN_ERROR, least, units)


def _errors(check: Result, exact: float) -> np.ndarray:
    return np.array(check.log_evidences, dtype=float) - exact


def _evidence_shift(case: str, old: np.ndarray, new: np.ndarray) -> Iterator[_Shift]:
    if (freedom := min(len(old), len(new)) - 1) > 0 and np.isfinite([*old, *new]).all():
        se = np.sqrt(sum(runs.var(ddof=1) / len(runs) for runs in (old, new)))
        means = np.array([old.mean(), new.mean()])
        yield _shift(case, "the log evidence", means, se, freedom, _LEAST_NATS, " nats")


def _shift(
    case: str, quantity: str, errors: np.ndarray, se: float, freedom: int, least: float, units: str
) -> _Shift:
    old, new = errors
    kind = Kind.REGRESSION if abs(new) > abs(old) else Kind.IMPROVEMENT
    what = f"The error of {quantity} went from {old:+.3f} to {new:+.3f}{units}."
    p_value = 2 * float(stdtr(freedom, -abs(new - old) / max(se, 1e-100)))
    return _Shift(p_value, abs(new - old) > least, Change(case, kind, what))
