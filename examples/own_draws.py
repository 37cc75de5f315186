"""Check draws and an evidence that were made anywhere: python examples/own_draws.py"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

from analytic import BetaBinomial
from validation import Case, check_draws, check_evidence

case = Case(BetaBinomial(2, 5), [4], n=7)

# Importance sampling: draw from the prior, and weigh by the likelihood.
p = np.random.default_rng(0).beta(2, 5, 20_000)
likelihood = stats.binom.pmf(4, 7, p)

with TemporaryDirectory() as folder:
    file = Path(folder, "draws.csv")
    np.savetxt(file, np.c_[p, likelihood], delimiter=",", header="p,weight", comments="")
    # The same as: crosscheck draws CASE.toml draws.csv --param theta=p
    print(check_draws(file, case, params={"theta": "p"}))
    print(check_draws(file, case, params={"theta": "p"}, weights="none"))

error = likelihood.std() / likelihood.mean() / np.sqrt(len(p))
print(check_evidence(np.log(likelihood.mean()), case, error=error))
