"""What the text of a Stan program tells of its wiring."""

import re

from validation._core.arrays import Array
from validation._core.contracts import Term
from validation._core.wiring import FEWEST_DATA, Index, Part, Wiring
from validation._languages.stan.model import StanModel

# Stan's messages call the left side of a `~` by one of these names.
_OUTCOME = re.compile(r"_l[uc]*p[dm]f: (Random variable|Successes variable|Failures variable|n\b)")


class StanWiring(Wiring):
    def __init__(self, model: StanModel, lines: list[str]) -> None:
        super().__init__(model)
        self._model = model
        self._lines = [line.partition("//")[0] for line in lines]
        pairs = dict.fromkeys(re.findall(r"(\w+)\s*\[\s*(\w+)", "\n".join(self._lines)))
        self.indexes = [
            Index(index, values - 1, shape[0], [name])
            for name, index in pairs
            # A matrix is laid out by columns, so only a vector's levels are told.
            if len(shape := model.shapes.get(name, ())) == 1
            and (values := model.data.get(index)) is not None
            and values.size >= FEWEST_DATA
            and 1 <= values.min() <= values.max() <= shape[0]
        ]

    def part(self, term: Term) -> Part | None:
        model, text = self._model, self._text(term.place)
        words = set(re.findall(r"\b[A-Za-z]\w*\b(?!\s*\()", text)) - {"target"}
        inputs = [(n, v) for n, v in model.data.items() if n in words and v.size >= FEWEST_DATA]
        if term.kind == "likelihood":
            return Part("likelihood", True, None, inputs)
        subject = rf"{term.variable}\s*(\[.*\]\s*)?"
        own = rf"(^|[\s({{;)])(?<!\w\(){subject}~|f\s*\(\s*{subject}\|"
        if term.variable in model.shapes and (not text or re.search(own, text)):
            return Part("prior", False, None, inputs)
        # A local variable or a transformed one may hold data.
        known = {*model.shapes, *model.data, term.variable}
        return Part("either", bool(inputs or words - known or not text), None, inputs)

    def refusal_of_the_data(self, x: Array) -> str:
        """The message quotes the value, so it is the same everywhere only if the value is."""
        said, *others = {self._model.refusal(point) for point in x}
        return said if not others and _OUTCOME.search(said) else ""

    def _text(self, place: str) -> str:
        """From the start of the line to the end of the statement; nothing if it is included."""
        if not (line := re.fullmatch(r"line (\d+)", place)):
            return ""
        first, *rest = self._lines[int(line[1]) - 1 :]
        return first if ";" in first else " ".join([first, *rest]).partition(";")[0]
