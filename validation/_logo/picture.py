"""Logos, p(conserved) and gaps, one above the other, wrapped into blocks."""

import textwrap
import warnings
from io import BytesIO
from math import ceil
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.arrays import Array
from validation._core.wording import printable
from validation._logo.numbers import Logo, heights

FORMATS = "svg", "png", "pdf"
MOST_COLUMNS = 2000
PANELS = {
    "frequencies": "Frequencies",
    "conservation": "Posterior mean, conservation prior",
    "mixture": "Posterior mean, mixture prior",
    "flat": "Posterior mean, flat prior",
    "conserved": "p(conserved); the dotted line is its prior",
    "gaps": "Sequences with a gap",
}
_TITLE: dict[str, Any] = {"size": 11, "weight": "bold"}
_NOTE: dict[str, Any] = {"size": 8, "color": "#555555"}
_MOST_LINES = 8
# In inches.
_COLUMN, _PANEL, _ABOVE_A_PANEL, _BETWEEN_BLOCKS, _LEFT = 0.26, 0.9, 0.3, 0.45, 0.7
_LEADING = 0.02  # for each point of a line's size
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


def read_panels(text: str | None) -> list[str] | None:
    if text is None:
        return None
    names = list(dict.fromkeys(name.strip().lower() for name in text.split(",")))
    if unknown := [name for name in names if name not in PANELS]:
        raise InputError("--panels", f"{unknown[0]!r} is none of {', '.join(PANELS)}")
    return names


def draw(logo: Logo, form: str, wrap: int, panels: list[str] | None = None) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    size = len(logo.positions)
    panels = panels or [name for name in PANELS if name != "gaps" or logo.gap_share.any()]
    slots = min(wrap, size)
    block = len(panels) * (_PANEL + _ABOVE_A_PANEL) + _BETWEEN_BLOCKS
    inner = _COLUMN * max(slots, _NARROWEST)
    digits = max(len(str(logo.positions[end])) for end in (0, -1))
    step = 1 if digits <= 3 else 5  # between labelled positions
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        heading = _heading(logo, inner)
        baselines = 0.1 + np.cumsum([_LEADING * look["size"] for _, look in heading])
        top = baselines[-1] + 0.1
        width, height = _LEFT + inner + 0.2, top + block * ceil(size / wrap)
        figure, left = Figure((width, height)), _LEFT / width
        for (line, look), baseline in zip(heading, baselines, strict=True):
            figure.text(left, 1 - baseline / height, line, **look)
        for number, start in enumerate(range(0, size, wrap)):
            part = slice(start, start + wrap)
            across = inner * len(logo.positions[part]) / slots / width
            for row, name in enumerate(panels, 1):
                bottom = top + number * block + row * (_PANEL + _ABOVE_A_PANEL)
                axes = figure.add_axes((left, 1 - bottom / height, across, _PANEL / height))
                _fill(axes, name, logo, part)
                _frame(axes, PANELS[name], logo.positions[part], step if row == len(panels) else 0)
        content = BytesIO()
        dots = min(_DOTS_PER_INCH, _MOST_DOTS / max(width, height))
        figure.savefig(content, format=form, dpi=dots, metadata=_METADATA[form])
    return content.getvalue()


def _heading(logo: Logo, inches: float) -> list[tuple[str, dict[str, Any]]]:
    """The name and all that was assumed, in lines that fit, each with its look."""
    exact = logo.posterior
    settings = (
        f"Concentration {exact.concentration:.3g}, prior p(conserved) {exact.p_c:.3g}. "
        "Grey stands for letters too thin to draw."
    )
    if logo.gap_share.any():
        settings += " Each stack is shortened by its column's share of gaps."
    texts = [(logo.source.name, _TITLE), *((text, _NOTE) for text in [settings, *logo.notes])]
    return [(line, look) for text, look in texts for line in _wrapped(text, inches, look)]


def _wrapped(text: str, inches: float, look: dict[str, Any]) -> list[str]:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=look["size"], weight=look.get("weight"))
    letters = int(inches * 72 / (0.45 * look["size"]))
    while True:
        lines = textwrap.wrap(printable(text), letters, max_lines=_MOST_LINES, placeholder=" …")
        widths = (text_to_path.get_text_width_height_descent(x, font, False)[0] for x in lines)
        if max(widths, default=0) <= inches * 72 or letters < 10:
            return lines
        letters = int(0.95 * letters)


def _fill(axes: Any, panel: str, logo: Logo, part: slice) -> None:
    exact, positions = logo.posterior, logo.positions[part]
    if panel == "conserved":
        axes.bar(positions, exact.p_conserved[part], color="#4a6fa5")
        axes.axhline(exact.p_c, color="#555555", linestyle=":", linewidth=0.8)
        axes.set(ylim=(0, 1), yticks=[0, 0.5, 1], ylabel="probability")
    elif panel == "gaps":
        axes.bar(positions, logo.gap_share[part], color="#8a8a8a")
        axes.set(ylim=(0, 1), yticks=[0, 0.5, 1], ylabel="share")
    else:
        chances = {
            "frequencies": exact.counts,
            "conservation": exact.mean_conservation,
            "mixture": exact.mean_mixture,
            "flat": exact.mean_uniform,
        }[panel]
        stack = heights(chances[part]) * (1 - logo.gap_share[part, None])
        _letters(axes, stack, positions, logo.source.alphabet)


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
    axes.set_xlabel("position" if step else "")
    ticks = ([p for p in positions if p % step == 0] or positions[:1]) if step else []
    axes.set_xticks(ticks, [str(p).replace("-", "−") for p in ticks], size=7)
