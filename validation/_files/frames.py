"""Columns that have types already: a data frame of pandas, polars or Arrow, or a Parquet file."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.arrays import Array
from validation._files.tables import MOST_CELLS, MOST_ROWS, place_of


@dataclass(frozen=True)
class Frame:
    """It answers as a text `Table` does, and its methods raise `ValueError` too."""

    header: list[str]
    columns: list[Any]  # pandas' Series

    def texts(self, name: str) -> list[str]:
        column = self._column(name)
        return np.where(column.isna(), "", column.astype(object).map(str)).tolist()

    def numbers(self, names: list[str], non_finite: bool = True) -> dict[str, Array]:
        """Infinities are always read. A NaN is pandas' empty cell."""
        found = {}
        for name in names:
            column = self._column(name)
            if (missing := column.isna().to_numpy()).any():
                where = f"row {missing.argmax() + 1}, column {name!r}"
                raise ValueError(f"{where}: the cell is empty or NaN")
            try:
                if column.dtype.kind not in "biufO":
                    raise TypeError
                found[name] = column.to_numpy(dtype=float)
            except (TypeError, ValueError, OverflowError):
                raise ValueError(f"column {name!r} holds {column.dtype}, not numbers") from None
        return found

    def _column(self, name: str) -> Any:
        return self.columns[place_of(name, self.header)]


def is_frame(source: object) -> bool:
    return hasattr(source, "to_csv") or hasattr(source, "to_pandas")


def as_frame(source: Any) -> Frame:
    """A named index, such as the chain and the draw, counts among the columns."""
    import pandas

    if hasattr(source, "to_pandas"):
        require_library("pyarrow", "draws")
        source = source.to_pandas()
    frame = pandas.DataFrame(source)
    columns = [(str(name), column) for name, column in frame.items()]
    columns += [
        (str(name), pandas.Series(frame.index.get_level_values(level)))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return Frame([name for name, _ in columns], [column for _, column in columns])


def read_parquet(path: Path) -> Frame:
    require_library("pyarrow", str(path))
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as file:
            stored = parquet.ParquetFile(file)
            about = stored.metadata
            groups = [about.row_group(k) for k in range(about.num_row_groups)]
            cells = sum(g.column(k).num_values for g in groups for k in range(g.num_columns))
            if about.num_rows > MOST_ROWS or cells > MOST_CELLS:
                problem = f"has more than the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells"
                raise InputError(str(path), problem)
            return as_frame(stored.read())
    except ArrowException as error:
        raise InputError(str(path), f"is cut off, or is no Parquet file: {error}") from None
    except OSError as error:
        raise InputError(str(path), f"cannot be read: {error.strerror or error}") from None


def require_library(name: str, source: str) -> None:
    try:
        import_module(name)
    except ImportError:
        raise InputError(source, f"needs {name} to be read: pip install {name}") from None
