"""A quantity that is made of a model's variables, such as `sd**2` or `[a, b]`."""

import keyword
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from validation._core.arrays import Array, Named, count
from validation._core.contracts import NamedModel
from validation._core.expressions import evaluate, names_in

_FUNCTIONS = np.exp, np.log, np.sqrt, expit


@dataclass(frozen=True)
class Quantity:
    """Names or expressions, whose entries are laid side by side."""

    pieces: tuple[str, ...]
    order: Array | None = None  # The entries are taken in this order.
    how: str = "transposed"  # This describes the order.

    def __str__(self) -> str:
        text = f"[{', '.join(self.pieces)}]" if self.pieces[1:] else self.pieces[0]
        return text if self.order is None else f"{text}, {self.how}"

    def needs(self, model: NamedModel) -> list[str]:
        each = (_in_python(piece, model.variables) for piece in self.pieces)
        return [own[name] for text, own in each for name in names_in(text) if name in own]

    def is_free(self, model: NamedModel) -> bool:
        return len(self.pieces) == 1 and self.pieces[0] in model.shapes

    def of(self, values: Named) -> Array:
        """Its entries, as points × entries."""
        entries = np.hstack([_evaluate(piece, values) for piece in self.pieces]) + 0.0
        return entries if self.order is None else entries[:, self.order]


@np.errstate(all="ignore")
def _evaluate(piece: str, values: Named) -> Array:
    if piece in values:
        return values[piece].reshape(count(values), -1)
    text, names = _in_python(piece, values)
    # With the points last, an index and the broadcasting of shapes mean what they do at one point.
    moved = {alias: np.moveaxis(values[name], 0, -1) for alias, name in names.items()}
    found = evaluate(text, moved, _FUNCTIONS, "the model's variables")
    return np.asarray(found + np.zeros(count(values))).reshape(-1, count(values)).T


def _in_python(text: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """Replace names such as `lambda` and `1|group`. Give the text, and what its names stand for."""
    aliases = {name: name for name in names if name.isidentifier() and not keyword.iskeyword(name)}
    for place, name in enumerate(sorted(set(names) - set(aliases), key=lambda n: (-len(n), n))):
        text, hits = re.subn(rf"(?<!\w){re.escape(name)}(?!\w)", f"_{place}_", text)
        aliases[f"_{place}_" if hits else name] = name
    return text, aliases
