"""A table's last row may hold the totals of the others, which are no observation."""

import re

import numpy as np

from validation._core.arrays import Array, Named
from validation._files.tables import Table

# These may name a group too, so they count only on a row that holds sums or means.
_LABEL = re.compile(
    r"(?i)(all|alle|overall|tot|total\w*|totaal|sum|summe|summa|somme|somma|suma|soma|som|"
    r"(ins)?gesamt\w*|razem|celkem|итого|всего|合計|合计|总计|σ)\b.*|∑"
)
# Under any other label, a sum of this many rows is taken to be no coincidence.
_MANY = 4
_ADVICE = "Set data.totals = true to leave it out, or false if it is data"


def doubt_about_totals(table: Table, columns: Named) -> str:
    """A warning, if the last row has the sums. If its label bears that out, raise `ValueError`."""
    line, row = table.body[-1]
    label = next((cell for cell in row if cell[:1].isalpha() or cell == "∑"), "")
    label = "" if label.lower() in ("true", "false", "na") else label
    above = {cell for _, other in table.body[-100:-1] for cell in other}
    is_new = bool(label) and label not in above
    terms = min(np.count_nonzero(values[:-1]) for values in columns.values())
    sums = [_ends_with(values, values[:-1].sum()) for values in columns.values()]
    if is_new and _LABEL.fullmatch(label) and above:
        if any(sums) or any(_ends_with(values, values[:-1].mean()) for values in columns.values()):
            raise ValueError(f"line {line}, {label!r}, sums up other rows. {_ADVICE}")
        return f"line {line}, {label!r}, was read as data, but may sum up other rows. {_ADVICE}."
    if terms < 2 or not all(sums):
        return ""
    if is_new and terms >= _MANY:
        raise ValueError(f"line {line}, {label!r}, holds the sums of the other rows. {_ADVICE}")
    return f"line {line} was read as data, but holds the sums of the other rows. {_ADVICE}."


def _ends_with(values: Array, total: float) -> bool:
    """Fractions may have been rounded after they were added."""
    is_whole = np.all(values == values.round())
    return bool(np.isclose(values[-1], total, rtol=0 if is_whole else 2e-3, atol=0))
