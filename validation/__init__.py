"""Grade PyMC models and samplers against the exact answers in `analytic`."""

from analytic import InputError
from validation._case import Case
from validation._checks.evidence import check_evidence
from validation._checks.user_draws import check_draws
from validation._files.case_file import load_case
from validation._files.motifs import load_motif
from validation._logo.counts import MotifCounts
from validation._models.check import check_model
from validation._results import Assessment, Choice, Result, Verdict
from validation._run.choice import choose_model
from validation._run.one_sampler import check_sampler
from validation._samplers.protocol import SamplerRun, Target
from validation._testing import (
    assert_draws,
    assert_evidence,
    assert_model,
    assert_sampler,
    cases,
    for_cases,
)

__all__ = [
    "Assessment",
    "Case",
    "Choice",
    "InputError",
    "MotifCounts",
    "Result",
    "SamplerRun",
    "Target",
    "Verdict",
    "assert_draws",
    "assert_evidence",
    "assert_model",
    "assert_sampler",
    "cases",
    "check_draws",
    "check_evidence",
    "check_model",
    "check_sampler",
    "choose_model",
    "for_cases",
    "load_case",
    "load_motif",
]
