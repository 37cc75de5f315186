from pathlib import Path

import numpy as np
import pytest

from analytic import BetaBinomial
from validation import InputError, load_case

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
PRIOR, DATA = "{ alpha = 2, beta = 5 }", "{ y = [4], n = [7] }"


@pytest.fixture
def load(tmp_path):
    def load(text=None, family="beta-binomial", prior=PRIOR, data=DATA, extra=""):
        text = text or f'family = "{family}"\nprior = {prior}\ndata = {data}\n{extra}'
        (tmp_path / "case.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_case(tmp_path / "case.toml")

    return load


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_open(path):
    assert np.isfinite(load_case(path).log_evidence)


@pytest.mark.parametrize(
    "text",
    [
        '\ufefffamily = "beta-binomial"\r\nprior = {alpha=2, beta=5}\r\ndata = {y=[4], n=7}\r\n',
        'Family = "Beta-Binomial"\n[Prior]\nAlpha = 2.0\nBeta = 5\n[Data]\nY = [1, 3.0]\nN=[3, 4]',
        'family = "beta-binomial"\nprior = {alpha=2, beta=5}\ndata = {y=4, n=7}',
    ],
    ids=["as Notepad saves it", "letter case and sections", "scalars"],
)
def test_spellings_of_one_case(load, text):
    assert load(text).posterior == BetaBinomial(6, 8)


def test_weights_are_relative(load):
    prior = "[{ weight = 1, alpha = 1, beta = 1 }, { weight = 3, alpha = 2, beta = 1 }]"
    assert load(prior=prior).prior.weights == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": "{ y = [8], n = [7] }"}, "data.y: successes must not exceed"),
        ({"data": "{ y = [1.5], n = 7 }"}, "data.y: must be a whole number"),
        ({"data": "{ y = [-1], n = 7 }"}, "data.y: must not be negative"),
        ({"data": "{ y = [nan], n = 7 }"}, "data.y: must be finite; found NaN"),
        ({"data": "{ y = [1, 2], n = [7, 7, 7] }"}, "data.n: has 3 values but y has 2"),
        ({"data": "{ y = [[1, 2]], n = 7 }"}, "data.y: must be a flat list"),
        ({"data": "{ y = [1] }"}, "data.n: missing"),
        ({"data": "{ y = [1], n = 7, sigma = 1 }"}, "data.sigma: unknown key"),
        ({"data": '{ y = "heads", n = 7 }'}, "data.y: .* also give data.file"),
        ({"data": '{ file = "no.csv", y = "a", n = 7 }'}, "data.file: .*no.csv: cannot be read"),
        ({"prior": "{ alpha = 0, beta = 5 }"}, "prior.alpha: must be positive"),
        ({"prior": "{ alpha = [1, 2], beta = 5 }"}, "prior.alpha: must be one number"),
        ({"prior": "{ alpha = true, beta = 5 }"}, "prior.alpha: must be one number"),
        ({"prior": "{ alpha = 2, b = 5 }"}, "prior.b: unknown key"),
        ({"prior": f"[{PRIOR}, {{ mu0 = 0, sigma0 = 1 }}]"}, r"prior\[1\].mu0: .* cannot be mixed"),
        ({"prior": f"[{PRIOR}, {{ weight = 1, alpha = 1, beta = 1 }}]"}, r"\[0\].weight: missing"),
        ({"prior": "[{ weight = -1, alpha = 1, beta = 1 }]"}, "weight: must be positive"),
        ({"prior": "[{ components = " * 9 + PRIOR + "}]" * 9}, "more than 8 deep"),
        ({"prior": f"[{', '.join([PRIOR] * 201)}]"}, "from 1 to 200 components"),
        ({"family": "beta-binomal"}, "family: 'beta-binomal' is unknown"),
        ({"extra": "seed = 1"}, "seed: unknown key"),
        ({"extra": "steps = [5]"}, "steps: must be a rising list"),
        ({"text": "family = beta"}, "not valid TOML.*line 1"),
        ({"text": "name = 'café'".encode("utf-16")}, "not UTF-8"),
        ({"text": "#" * 5_000_001}, "limit of 5 MB"),
        ({"data": f"{{ y = {'9' * 5000}, n = 7 }}"}, "line 3 .* limit of 1,000 digits"),
        ({"data": f"{{ y = 0x{'f' * 5000}, n = 7 }}"}, "limit of 1,000 digits"),
        ({"data": '{ file = "a.csv", n = 7, totals = 1 }'}, "data.totals: must be true or false"),
        ({"text": "a = " + "[" * 100_000}, "nested too deeply"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_names_the_file_and_the_field(load, change, message):
    with pytest.raises(InputError, match=f"case.toml: .*{message}"):
        load(**change)
