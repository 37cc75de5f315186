"""A run's results, stored as they finish. SQLite keeps each one whole or not at all."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from analytic import InputError
from validation._core.results import CaseResult, Verdict
from validation._core.surrogates import encodable, encodable_text
from validation._run.versions import differences

FILE, EARLIER_FILE = "results.sqlite", "results-earlier.sqlite"
_TABLES = """
    CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE IF NOT EXISTS results (
        job INTEGER PRIMARY KEY, verdict TEXT, result TEXT, seconds REAL
    );
"""


class Store:
    def __init__(self, connection: sqlite3.Connection, note: str) -> None:
        self._connection, self.note = connection, note

    def settled(self) -> set[int]:
        """The jobs that have a verdict. One that could not run may have met a passing fault."""
        query = "SELECT job FROM results WHERE verdict != ?"
        return {job for (job,) in self._connection.execute(query, [Verdict.ERROR.value])}

    def put(self, job: int, result: CaseResult, seconds: float) -> None:
        with self._connection:
            row = job, result.verdict.value, encodable(result).model_dump_json(), seconds
            self._connection.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", row)

    def get(self, job: int) -> CaseResult:
        query = "SELECT result FROM results WHERE job = ?"
        return CaseResult.model_validate_json(self._connection.execute(query, [job]).fetchone()[0])

    def seconds(self) -> dict[int, float]:
        """How long each job took. It is no part of a result, which the seed alone decides."""
        return dict(self._connection.execute("SELECT job, seconds FROM results"))


@contextmanager
def open_store(folder: Path, settings: dict[str, str], jobs: int, resume: bool) -> Iterator[Store]:
    file, note = folder / FILE, ""
    settings = {name: encodable_text(value) for name, value in settings.items()}
    settings["the number of jobs"] = str(jobs)
    if file.exists() and not resume:
        note = _clear(file)
    with closing(_connect(file)) as connection:
        stored = dict(connection.execute("SELECT * FROM settings"))
        if stored and stored != settings:
            problem = f"{folder} holds another run: {differences(stored, settings)}"
            raise InputError("--resume", f"{problem}. Repeat its command, or use another --out")
        if not stored:
            with connection:
                connection.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())
            note = f"{folder} holds no run to resume, so this one starts." if resume else note
        yield Store(connection, note)


def _connect(file: Path) -> sqlite3.Connection:
    """It holds the file's lock until it is closed."""
    connection = sqlite3.connect(file, timeout=1)
    try:
        connection.executescript(
            f"PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; {_TABLES} COMMIT;"
        )
    except sqlite3.Error as error:
        connection.close()
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise InputError("--out", f"another run is writing to {file.parent}") from None
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise InputError(str(file), "is damaged, or is not ours; move it away") from None
        raise
    return connection


def _clear(file: Path) -> str:
    """An unfinished run is set aside, in case --resume was only forgotten."""
    with closing(_connect(file)) as connection:
        jobs = dict(connection.execute("SELECT * FROM settings")).get("the number of jobs", 0)
        (stored,) = connection.execute("SELECT count(*) FROM results").fetchone()
    if not 0 < stored < int(jobs):
        file.unlink()
        return ""
    earlier = file.replace(file.with_name(EARLIER_FILE))
    return f"An unfinished run was moved to {earlier}. To --resume it, move it back to {FILE}."
