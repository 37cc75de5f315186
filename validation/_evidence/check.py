"""Hold a user's estimates of the log evidence against a reference."""

from dataclasses import replace

from analytic import InputError
from validation._core.arrays import Array
from validation._core.results import Result
from validation._core.verdicts import Reading, conclude
from validation._evidence.reading import read_runs, read_with_error, with_its_cause
from validation._references.truth import Truth


def judge_evidence(
    runs: Array, error: float | None, truth: Truth, tolerance: float, false_alarm: float
) -> Result:
    """With an `error`, there is one run."""
    reference = truth.reference
    if reference.log_evidence is None:
        raise InputError("case", "has an improper prior, and so no evidence to compare with")

    def read() -> Reading:
        if error is None:
            return read_runs(runs, reference, false_alarm, tolerance, as_given=True)
        return read_with_error(float(runs[0]), error, reference, false_alarm, tolerance)

    # A mode that the reference has missed would make a right evidence look too high.
    if (reading := read()).judge(false_alarm)[0] != "pass" and reference.finds_more_mass():
        reading = read()
    reading = with_its_cause(reading, reference, tolerance)
    reading = replace(reading, notes=reading.notes + truth.notes[:1])
    return conclude("evidence", reading, false_alarm, basis=reference.basis)
