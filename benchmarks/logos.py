"""The posterior of many columns, and large alignments from file to JSON, at two sizes each.

python -m benchmarks.logos
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from analytic import motif_posterior
from benchmarks.measure import measure_call, measure_command

_LETTERS = {"DNA": b"ACGT", "protein": b"ACDEFGHIKLMNPQRSTVWY"}


def write_alignment(file: Path, letters: bytes, sequences: int, columns: int) -> None:
    """Each column keeps its own share of the consensus."""
    rng, alphabet = np.random.default_rng(0), np.frombuffer(letters, np.uint8)
    consensus, kept = rng.choice(alphabet, columns), rng.random(columns)
    with file.open("wb") as out:
        for number in range(sequences):
            row = np.where(rng.random(columns) < kept, consensus, rng.choice(alphabet, columns))
            out.write(b">site%d\n%s\n" % (number, row.tobytes()))


def main() -> None:
    rng = np.random.default_rng(0)
    for name, depth in [("DNA", 1000), ("DNA", 100_000), ("protein", 1000)]:
        counts = rng.multinomial(depth, rng.dirichlet([0.5] * len(_LETTERS[name]), 10**6))
        tenth = measure_call(partial(motif_posterior, counts[: 10**5]))[0]
        seconds, megabytes = measure_call(partial(motif_posterior, counts))
        figures = f"{seconds:.1f} s, {megabytes:.0f} MB, {seconds / tenth:.1f} × a tenth as many"
        print(f"A million columns of {depth:,} {name} letters: {figures}")
    with TemporaryDirectory() as folder:
        file = Path(folder, "sites.fasta")
        for name, letters in _LETTERS.items():
            times = []
            for sequences, columns in [(10_000, 1000), (100_000, 1000), (10_000, 10_000)]:
                write_alignment(file, letters, sequences, columns)
                run = measure_command([sys.executable, "-m", "validation", "logo", file, "--json"])
                times.append(run.seconds)
                print(f"{name}, {sequences:,} × {columns:,}: {run}, {times[-1] / times[0]:.1f} ×")


if __name__ == "__main__":
    main()
