"""Our own bug says that it is ours, and nothing else does."""

import inspect
import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import validation
from analytic import BetaBinomial
from validation import Case, InputError
from validation._catalogue.twins import load_twin
from validation._cli import main
from validation._core import wording
from validation._core.errors import OUR_BUG, UserCodeError
from validation._files import case_file, workbooks
from validation._run import hunt
from validation._samplers import Effort, from_function, smc
from validation._workers import jobs

COIN_FILE = Path(__file__).parents[2] / "examples/coin.toml"
COIN = Case(BetaBinomial(2, 5), [4], n=7)


def notes_of(call, kind):
    with pytest.raises(kind) as raised:
        call()
    return getattr(raised.value, "__notes__", [])


def test_a_public_function(monkeypatch):
    assert not notes_of(partial(validation.load_case, "absent.toml"), InputError)
    assert not notes_of(partial(validation.load_case, no_such_option=1), TypeError)
    wrong = partial(validation.assert_evidence, 0.0, COIN, error=0.01, save_to=None)
    assert not notes_of(wrong, AssertionError)
    monkeypatch.setattr(case_file, "parse_case", None)  # This plants a bug in our own code.
    assert notes_of(partial(validation.load_case, COIN_FILE), TypeError) == [OUR_BUG]


def test_the_wrapper_does_not_show():
    assert "error" in inspect.signature(validation.check_evidence).parameters
    assert pickle.loads(pickle.dumps(validation.check_model)) is validation.check_model
    with pytest.raises(AssertionError) as raised:
        validation.assert_evidence(0.0, COIN, error=0.01, save_to=None)
    assert [entry.name for entry in raised.traceback.filter(raised)] == [
        "test_the_wrapper_does_not_show"
    ]


def test_the_command(monkeypatch, capsys):
    monkeypatch.setattr(case_file, "parse_case", None)
    monkeypatch.setattr(sys, "argv", ["crosscheck", "exact", str(COIN_FILE)])
    with pytest.raises(SystemExit, match="4"):
        main()
    said = capsys.readouterr().err
    assert OUR_BUG in said
    assert "(case_file.py, line " in said


def test_a_worker():
    def said(job):
        with pytest.raises(jobs._JobError) as raised:
            jobs._call(pickle.dumps(job))
        return str(raised.value)

    assert OUR_BUG in said(partial(wording.listed, None))
    assert OUR_BUG not in said(partial(validation.load_case, "absent.toml"))
    assert OUR_BUG not in said(partial(open, "absent.toml"))


def test_a_samplers_crash_is_its_own_and_ours_is_not_taken_for_one(monkeypatch):
    broken = from_function("mine", lambda target, seed: 1 / 0)
    with pytest.raises(UserCodeError, match=r"ZeroDivisionError.*test_blame"):
        broken.sample(load_twin(COIN), Effort(1, 10), np.random.default_rng(0))
    monkeypatch.setattr(smc, "Draws", None)
    with pytest.raises(TypeError):
        hunt.evidence_error(COIN, 0)


def test_a_check_that_samples(monkeypatch):
    assert OUR_BUG not in validation.check_sampler(lambda target, seed: 1 / 0, COIN).message
    monkeypatch.setattr(smc, "Draws", None)
    found = validation.check_sampler("smc", COIN)
    assert (found.verdict, OUR_BUG in found.message) == ("error", True)


def test_our_bug_is_not_taken_for_a_damaged_workbook(tmp_path, monkeypatch):
    (book := openpyxl.Workbook()).active.append([1])
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setattr(workbooks, "_value", None)
    with pytest.raises(TypeError):
        workbooks.sheets(tmp_path / "a.xlsx", None)
