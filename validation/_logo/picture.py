"""Three logos and p(conserved), one above the other, wrapped into blocks."""

import warnings
from io import BytesIO
from math import ceil
from typing import Any

import numpy as np

from validation._core.arrays import Array
from validation._files.text import printable
from validation._logo.numbers import Logo, heights

FORMATS = "svg", "png", "pdf"
MOST_COLUMNS = 2000
_TITLES = "Frequencies", "Posterior mean, mixture prior", "Posterior mean, flat prior"
# In inches.
_COLUMN, _PANEL, _ABOVE_A_PANEL, _BETWEEN_BLOCKS, _LEFT, _TOP = 0.26, 0.9, 0.3, 0.45, 0.7, 0.65
_NARROWEST = 24  # columns, so that the titles fit
_DOTS_PER_INCH, _MOST_DOTS = 150, 30_000
# Of a panel's height. Thinner letters are specks, and are drawn as one grey bar.
_THINNEST = 0.02
_GREY = "#c8c8c8"
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_BASES = {"A": "#009e73", "C": "#0072b2", "G": "#e69f00", "TU": "#d55e00"}
# Polar, neutral, basic, acidic and hydrophobic.
_RESIDUES = {
    "GSTYC": "#009e73",
    "QN": "#cc79a7",
    "KRH": "#0072b2",
    "DE": "#d55e00",
    "AVLIPWFM": "#222222",
}
# No dates or random names, so that the same input gives the same file.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_STYLE = {"svg.hashsalt": "crosscheck", "font.size": 8, "text.parse_math": False}


def draw(logo: Logo, form: str, wrap: int) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    exact, size = logo.posterior, len(logo.positions)
    slots = min(wrap, size)
    block = 4 * (_PANEL + _ABOVE_A_PANEL) + _BETWEEN_BLOCKS
    inner = _COLUMN * max(slots, _NARROWEST)
    width, height = _LEFT + inner + 0.2, _TOP + block * ceil(size / wrap)
    digits = max(len(str(logo.positions[end])) for end in (0, -1))
    step = 1 if digits <= 3 else 5  # between labelled positions
    stacks = [heights(each) for each in (exact.counts, exact.mean_mixture, exact.mean_uniform)]
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        figure = Figure((width, height))
        settings = f"concentration {exact.concentration:g}, prior p(conserved) {exact.p_c:.3g}"
        settings += ". Grey stands for letters too thin to draw."
        left = _LEFT / width
        figure.text(
            left, 1 - 0.3 / height, printable(logo.source.name)[:70], size=11, weight="bold"
        )
        figure.text(left, 1 - 0.5 / height, settings, color="#555555")
        for number, start in enumerate(range(0, size, wrap)):
            part = slice(start, start + wrap)
            bottoms = _TOP + number * block + np.arange(1, 5) * (_PANEL + _ABOVE_A_PANEL)
            across = inner * len(logo.positions[part]) / slots / width
            panels = [
                figure.add_axes((left, 1 - bottom / height, across, _PANEL / height))
                for bottom in bottoms
            ]
            for axes, stack in zip(panels, stacks, strict=False):
                _letters(axes, stack[part], logo.positions[part], logo.source.alphabet)
            panels[3].bar(logo.positions[part], exact.p_conserved[part], color="#4a6fa5")
            panels[3].axhline(exact.p_c, color="#555555", linestyle=":", linewidth=0.8)
            panels[3].set(ylim=(0, 1), yticks=[0, 0.5, 1], xlabel="position", ylabel="probability")
            titles = *_TITLES, "p(conserved); the dotted line is its prior"
            for axes, title in zip(panels, titles, strict=True):
                _frame(axes, title, logo.positions[part], step if axes is panels[3] else 0)
        content = BytesIO()
        dots = min(_DOTS_PER_INCH, _MOST_DOTS / max(width, height))
        figure.savefig(content, format=form, dpi=dots, metadata=_METADATA[form])
    return content.getvalue()


def _letters(axes: Any, stack: Array, positions: range, alphabet: str) -> None:
    import logomaker

    most = np.log2(len(alphabet))
    thin = stack < _THINNEST * most
    floors = np.where(thin, stack, 0).sum(1)
    axes.bar(positions, floors, width=0.9, color=_GREY, linewidth=0)
    groups = _RESIDUES if len(alphabet) > 4 else _BASES
    scheme = {letter: colour for letters, colour in groups.items() for letter in letters}
    for position, floor, column in zip(positions, floors, np.where(thin, 0, stack), strict=True):
        for index in np.argsort(column, kind="stable"):
            if column[index]:
                letter, ceiling = alphabet[index], floor + column[index]
                logomaker.Glyph(
                    position,
                    letter,
                    floor,
                    ceiling,
                    ax=axes,
                    color=scheme[letter],
                    vpad=0.04,
                    width=0.92,
                )
                floor = ceiling
    axes.set(ylim=(0, most), yticks=range(0, int(most) + 1, int(most) // 2), ylabel="bits")


def _frame(axes: Any, title: str, positions: range, step: int) -> None:
    axes.set_title(title, loc="left", size=8.5, pad=3, y=1)
    axes.set_xlim(positions[0] - 0.5, positions[-1] + 0.5)
    axes.spines[["top", "right"]].set_visible(False)
    ticks = ([p for p in positions if p % step == 0] or positions[:1]) if step else []
    axes.set_xticks(ticks, [str(p).replace("-", "−") for p in ticks], size=7)
