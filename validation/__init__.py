"""Grade PyMC models and samplers against the exact answers in `analytic`."""

from analytic import InputError
from validation._case import Case
from validation._checks.evidence import check_evidence
from validation._checks.posterior import check_draws
from validation._files.case_file import load_case
from validation._results import Choice, Result, Verdict
from validation._run.choice import choose_model

__all__ = [
    "Case",
    "Choice",
    "InputError",
    "Result",
    "Verdict",
    "check_draws",
    "check_evidence",
    "choose_model",
    "load_case",
]
