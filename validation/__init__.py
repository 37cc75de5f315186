"""Grade PyMC models and samplers against the exact answers in `analytic`."""

from analytic import InputError
from validation._case import Case
from validation._checks.evidence import check_evidence
from validation._checks.posterior import check_draws
from validation._files.case_file import load_case
from validation._results import Result, Verdict

__all__ = ["Case", "InputError", "Result", "Verdict", "check_draws", "check_evidence", "load_case"]
