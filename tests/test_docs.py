"""The docs' examples run, and print what their comments say."""

import re
import tomllib
from pathlib import Path

import pytest

from validation._files.case_file import parse_case

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.filterwarnings("ignore:The optimum lies at infinity")
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{n}.md"
            for n in ["analytic", "logos", "model-choice", "own-model", "own-sampler"]
        ),
    ],
)
def test_the_python_examples(page, capsys):
    code = "".join(blocks(page, "python"))
    assert code
    exec(code, {})
    printed = capsys.readouterr().out
    for promised in re.findall(r"^print\(.*  # (.*)", code, re.MULTILINE):
        assert promised in printed


def test_the_case_files():
    whole = [tomllib.loads(text) for text in blocks("docs/case-files.md", "toml")[:2]]
    assert [parse_case(document).family for document in whole] == ["beta-binomial"] * 2
