"""Hold posteriordb's PyMC ports against their Stan programs, as they stand and with planted slips.

python -m benchmarks.ports FOLDER [NAME ...]           each pair, with no mapping
python -m benchmarks.ports FOLDER --slips [NAME ...]   one slip in each of 30 right ports

FOLDER has index.csv, and the folders stan, pymc and data. A first run compiles every program.
"""

import csv
import json
import re
import sys
import time
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import pymc as pm
from threadpoolctl import threadpool_limits

from benchmarks.port_slips import SLIPS
from validation import InputError, check_model, from_stan

_QUICK = 20  # A pair that took longer than this, in seconds, is not timed again.


def load(folder: Path, name: str, old: str = "", new: str = "") -> tuple[Any, Any]:
    """The port, with its first `old` replaced by `new`, and the Stan model."""
    port, data = load_port(folder, name, old, new)
    return port, from_stan(folder / f"stan/{name}.stan", data)


def load_port(folder: Path, name: str, old: str = "", new: str = "") -> tuple[Any, Any]:
    """The port and its data."""
    with (folder / "index.csv").open() as index:
        (data_name,) = (row["data"] for row in csv.DictReader(index) if row["model"] == name)
    with zipfile.ZipFile(folder / f"data/{data_name}.json.zip") as archive:
        data = json.loads(archive.read(f"{data_name}.json"))
    source, names = (folder / f"pymc/{name}.py").read_text(), {"pm": pm}
    if old not in source:
        sys.exit(f"error: the port of {name} has no {old!r}")
    exec(source.replace(old, new, 1), names)
    return names["make_model"](data), data


def as_they_stand(folder: Path, names: list[str]) -> None:
    outcomes: Counter[str] = Counter()
    cold, warm = [], []
    for name in names:
        try:
            port, program = load(folder, name)
        except TypeError as error:
            outcomes["does not build"] += 1
            print(f"{name}: does not build: {error}")
            continue
        try:
            start = time.perf_counter()
            found = check_model(port, program)
            cold.append(time.perf_counter() - start)
        except InputError as question:
            outcomes["question"] += 1
            print(f"{name}: {question}")
            continue
        start = time.perf_counter()
        if cold[-1] < _QUICK:
            check_model(port, program)
        warm.append(time.perf_counter() - start if cold[-1] < _QUICK else cold[-1])
        outcomes[found.verdict] += 1
        print(
            f"{name}: {cold[-1]:.2f} s, then {warm[-1]:.2f} s: {'pass' if found else found}",
            flush=True,
        )
    print(", ".join(f"{outcome}: {count}" for outcome, count in outcomes.most_common()))
    print(
        f"Median {median(cold):.2f} s with PyMC's graphs to build, and {median(warm):.2f} s after."
    )


def with_slips(folder: Path, names: list[str]) -> None:
    failed = placed = 0
    for name in names:
        old, new, variable = SLIPS[name]
        found = check_model(*load(folder, name, old, new))
        blamed = re.search(r"It lies in (.*?)\. The other terms", found.message)
        terms = (
            re.findall(r"(?:prior of|likelihood of|term) (\w+)", blamed[1].split(", against")[0])
            if blamed
            else []
        )
        cut = re.search(r"supports differ: .* no mass where (.*), and", found.message)
        is_placed = (terms or re.findall(r"(\w+) = ", cut[1] if cut else "")) == [variable]
        failed, placed = failed + (found.verdict == "fail"), placed + is_placed
        print(
            f"{name}: {new!r}: {'laid' if is_placed else 'NOT laid'} on {variable}\n{found}",
            flush=True,
        )
    print(f"Of {len(names)} slips, {failed} fail, and {placed} are laid on their variable alone.")


def main(folder: str, *arguments: str) -> None:
    names = [name for name in arguments if name != "--slips"]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if "--slips" in arguments:
            with_slips(Path(folder), names or list(SLIPS))
        else:
            as_they_stand(
                Path(folder), names or sorted(p.stem for p in Path(folder).glob("stan/*"))
            )


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    main(*sys.argv[1:])
