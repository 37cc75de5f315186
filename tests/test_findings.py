"""A finding that no longer holds is reported."""

import pytest

from benchmarks import findings

HEADING = "`initval` under SMC"


@pytest.mark.parametrize(
    ("code", "objection"),
    [
        ("print('error -0.73, sd 0.00'); print('error +0.01, sd 0.02')", None),
        ("print('error +0.01, sd 0.02'); print('error +0.01, sd 0.02')", "found 'error +0.01"),
        ("print('error -0.73, sd 0.00'); print('error -0.73, sd 0.00')", "found 'error -0.73"),
        ("print('error -0.73, sd 0.00'); print('error +nan, sd 0.00')", "found 'error +nan"),
        ("print('error -0.73, sd 0.00')", "expected 2 lines"),
        ("raise KeyError(0)", "raised KeyError"),
    ],
    ids=["holds", "fault mended", "remedy broken", "NaN", "a line missing", "a crash"],
)
def test_the_exit_status_and_the_heading(code, objection, monkeypatch, capsys):
    monkeypatch.setattr(findings, "sections", lambda: [("helpers", ""), (HEADING, code)])
    status, errors = findings.main(), capsys.readouterr().err
    if objection is None:
        assert (status, errors) == (0, "")
    else:
        assert status == 1
        assert f"no longer holds. {HEADING}: " in errors
        assert objection in errors


@pytest.mark.parametrize("pymc", [5, 6])
def test_every_finding_on_the_page_has_its_claims(pymc):
    assert list(findings.claims(pymc)) == [heading for heading, _ in findings.sections()[1:]]


def test_a_bias_that_the_runs_could_not_see_cannot_be_claimed():
    with pytest.raises(ValueError, match="8 runs cannot tell"):
        findings.biased(-0.18, 0.13)


def test_a_text_that_is_in_no_heading_is_refused(capsys):
    assert findings.main("no such finding") == 2
    assert "no heading" in capsys.readouterr().err


@pytest.mark.parametrize(("pymc", "right", "wrong"), [(5, "-inf", "0.0"), (6, "0.0", "-inf")])
def test_a_finding_of_one_pymc_alone(pymc, right, wrong):
    (claim,) = findings.claims(pymc)["A negative binomial that cannot fail"]
    assert claim.holds(f"{{'y': np.float64({right})}}")
    assert not claim.holds(f"{{'y': np.float64({wrong})}}")
