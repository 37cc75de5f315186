import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("own_model", ["FAIL", "PASS", "PASS"]),
        ("own_draws", ["PASS", "FAIL", "PASS"]),
        ("own_sampler", ["PASS", "PASS"]),
    ],
)
def test_an_example_gives_its_verdicts(name, verdicts, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert re.findall("^[A-Z]+", capsys.readouterr().out, re.MULTILINE) == verdicts
