"""Plant one slip at a time in a model, and hold it against the right one.

python -m benchmarks.slips [KIND ...]
"""

import sys
import time
import warnings
from collections import Counter
from statistics import median

import numpy as np
import pymc as pm
from threadpoolctl import threadpool_limits

from benchmarks.simulated_models import KINDS
from validation import Assessment, check_model


def check_slip(name: str, slip: str) -> Assessment:
    """Both models get one simulated data set. With no slip, both are right."""
    kind = KINDS[name]
    data = {"y": kind.simulate(np.random.default_rng(0))["y"]}
    return check_model(*(pm.observe(kind.build(bug), data) for bug in (slip, "")))


def blamed(found: Assessment) -> set[str]:
    return {name for each in found.findings if each.level == "fault" for name in each.variables}


def main(*names: str) -> None:
    right: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    placed, seconds = 0, []
    for name in names or KINDS:
        right[check_slip(name, "").verdict] += 1
        for slip, variable in KINDS[name].bugs.items():
            start = time.process_time()
            found = check_slip(name, slip)
            seconds.append(time.process_time() - start)
            wrong[found.verdict] += 1
            placed += blamed(found) == {variable}
            print(f"{name}, {slip}: in {variable}, laid on {sorted(blamed(found))}\n{found}")
    print(f"Of {right.total()} right models, {right['pass']} pass.")
    print(
        f"Of {wrong.total()} slips, {wrong['fail']} fail, {wrong['pass']} pass, and {placed} are "
        f"laid on their variable alone. The median takes {median(seconds):.2f} CPU seconds."
    )


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(KINDS):
        sys.exit(f"{__doc__}\nThe kinds are: {', '.join(KINDS)}")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
