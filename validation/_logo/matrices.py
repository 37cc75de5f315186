"""Count matrices: JASPAR, pfm, CIS-BP, TRANSFAC and MEME. A reader takes one motif's text."""

import re
from dataclasses import replace
from io import StringIO
from typing import Any

import numpy as np

from analytic import InputError
from validation._core.arrays import Array
from validation._logo.counts import ALPHABETS, MotifCounts

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# One line of a JASPAR or pfm matrix, with or without its letter.
_ROW = re.compile(
    rf"(?i)(?:([ACGTU])(?![A-Z])[ :|;,]*+)?\[? *+({_NUMBER}(?:[ ,;]++{_NUMBER})*+) *\]?"
)
_HEADING = re.compile(r"(?i)(?:#? *pos[a-z]*[ ,;]+|[#,;] *)?((?:[ACGTU][ ,;]+){3}[ACGTU])")
_MEME_SITES = 20  # what the format prescribes where nsites is absent
# Six printed digits, times nsites, give a whole number no more closely than this.
_MEME_ROUNDING = 1e-6


def read_pfm(text: str) -> MotifCounts:
    """A row for each letter, as JASPAR writes it, or else a row for each position."""
    every = text.split("\n")
    lines = [line for line in every if line and (line[0] not in ">#" or _HEADING.fullmatch(line))]
    heading = _HEADING.fullmatch(lines[0]) if lines else None
    labels, rows = "", []
    for line in lines[bool(heading) :]:
        if not (row := _ROW.fullmatch(line)):
            raise InputError("", f"the line {line[:60]!r} is not a row of counts")
        labels += (row[1] or "").upper()
        rows.append(_numbers(row[2], line))
    widths = [len(row) for row in rows]
    if len(set(widths)) > 1:
        odd = next(k for k, width in enumerate(widths) if width != widths[0])
        raise InputError("", f"row {odd + 1} has {widths[odd]} counts, but row 1 has {widths[0]}")
    if by_position := heading or (not labels and _is_by_position(rows)):
        if widths[:1] != [4] and not (widths[:1] == [5] and _are_numbered(rows)):
            raise InputError("", "needs four counts in each row under its letters")
        labels = re.sub("[ ,;]", "", heading[1].upper()) if heading else ""
        rows = [list(column) for column in zip(*rows, strict=True)][-4:]
    if len(rows) != 4 or sorted((labels or "ACGT").replace("U", "T")) != list("ACGT"):
        raise InputError("", "needs one row of counts for each of A, C, G and T")
    letters = (labels or "ACGT").replace("U", "T")
    tidy = "".join(f"{a} [{' '.join(row)}]\n" for a, row in zip(letters, rows, strict=True))
    found = _from_biopython(f">motif\n{tidy}", "jaspar", "rna" if "U" in labels else "dna")
    last, others = found.counts[-1], found.counts[:-1]
    if others.any(1).sum() > 1 and np.allclose(last, others.sum(0), rtol=2e-3, atol=0):
        raise InputError("", f"position {len(others) + 1} sums up the others; remove it")
    if widths == [4] * 4 and not (labels or by_position):
        return replace(
            found, notes=("It is 4 × 4 with no letters; each row was taken as a letter.",)
        )
    return found


def read_cisbp(text: str) -> MotifCounts:
    """Lines such as `TF Name` and `Species` stand above a row for each position."""
    heading = re.search(r"(?im)^Pos[ ,;]+A.*$", text)
    if not (heading and text[heading.end() :].strip()):
        raise InputError("", "has no matrix; CIS-BP leaves out those that it may not publish")
    return read_pfm(text[heading.start() :])


def _is_by_position(rows: list[list[str]]) -> bool:
    table = np.array(rows, dtype=float)
    if len(rows) != 4:
        return table.shape[1:] == (4,) or (table.shape[1:] == (5,) and _are_numbered(rows))
    if table.shape[1] == 5 and table[:, 0].tolist() in ([1, 2, 3, 4], [0, 1, 2, 3]):
        raise InputError("", "may have its rows numbered; add the letters A, C, G and T")
    sums = [np.allclose(table.sum(axis), 1, atol=0.02) for axis in (1, 0)]
    return table.shape[1] == 4 and sums == [True, False]


def read_transfac(text: str) -> MotifCounts:
    lines = [line for line in text.upper().split("\n") if line]
    start = next((k for k, line in enumerate(lines) if re.match("P[0O] ", line)), None)
    if start is None:
        raise InputError("", "has no line P0 A C G T")
    rows = [line for line in lines[start + 1 :] if line[0].isdigit()]
    for line in rows:
        if not re.fullmatch(rf"\d+(?: +{_NUMBER}){{4}}(?: +[A-Z.])?", line):
            raise InputError("", f"the line {line[:60]!r} should be a position and four counts")
    kind = "rna" if "U" in lines[start] else "dna"
    matrix = [lines[start].replace("U", "T"), *rows, "XX", "//"]
    return _from_biopython("\n".join(matrix), "transfac", kind, strict=False)


def meme_letters(text: str) -> str | None:
    """The letters of a file's columns, from its alphabet or else from its background."""
    text = re.sub(r"#.*", "", text)
    if stated := re.search(r"(?im)^ALPHABET *= *(\S+)", text):
        return stated[1].upper()
    ends = r"END ALPHABET|\*{5}|strands|Background|MOTIF "
    if own := re.search(rf"(?ims)^ALPHABET\b([^\n]*)(.*?)^(?:{ends})", text):
        # A line has a letter, and any complement after a ~. One with = is an ambiguity code.
        lines = [line for line in own[2].upper().split("\n") if line and "=" not in line]
        if core := [side.strip()[:1] for line in lines for side in line.split("~")]:
            return "".join(sorted(core))
        if "RNA-LIKE" in own[1].upper():
            return ALPHABETS["rna"]
    shares = re.search(rf"(?im)^Background letter freq.*\n((?:\s*\S +{_NUMBER}(?!\S))+)", text)
    return "".join(sorted(shares[1].upper().split()[::2])) if shares else None


def read_meme(text: str, letters: str | None, sites: float | None) -> MotifCounts:
    """Not by Biopython, which rounds the counts, and refuses protein or a missing background."""
    text = re.sub(r"(?m)^#.*", "", text)
    found = re.search(r"(?im)^letter-probability matrix(.*)\n((?:[\d.].*\n|\n)*)", text + "\n")
    if not found or not (lines := [line for line in found[2].split("\n") if line]):
        raise InputError("", "has no letter-probability matrix")
    stated = dict(re.findall(rf"(\w+) *= *({_NUMBER})", found[1].lower()))
    size = len(letters or lines[0].split())
    for line in lines:
        if not re.fullmatch(rf"{_NUMBER}(?: +{_NUMBER}){{{size - 1}}}", line):
            raise InputError("", f"the line {line[:60]!r} should hold {size} probabilities")
    chances = np.array([line.split() for line in lines], dtype=float)
    if float(stated.get("w", len(chances))) != len(chances):
        raise InputError("", f"has {len(chances)} rows, but says w= {stated['w']}")
    if (off := np.abs(chances.sum(1) - 1) > 0.05).any():
        raise InputError("", f"row {off.argmax() + 1} of its probabilities does not sum to 1")
    letters = letters or ALPHABETS["dna" if size == 4 else "protein"]
    alphabet = next((each for each in ALPHABETS.values() if sorted(each) == sorted(letters)), "")
    if len(alphabet) != size:
        raise InputError("", f"has the alphabet {letters[:40]!r}, which is not DNA, RNA or protein")
    notes = []
    if not (total := sites or float(stated.get("nsites", 0))):
        total = _MEME_SITES
        notes.append(f"It has no nsites, so MEME's default of {total} was taken; --sites sets it.")
    counts = total * chances[:, [letters.index(letter) for letter in alphabet]]
    return MotifCounts("", alphabet, whole_if_near(counts, total), tuple(notes))


def whole_if_near(counts: Array, total: float) -> Array:
    near = np.abs(counts - counts.round()) <= _MEME_ROUNDING * total
    return np.where(near.all(1, keepdims=True), counts.round(), counts)


def _numbers(row: str, line: str) -> list[str]:
    if re.search(r"[,;] *[,;]", line):
        raise InputError("", f"the row {line[:40]!r} has an empty cell; write 0")
    if re.search(r"\d,\d", row) and re.search("[ ;]", row):
        raise InputError("", f"the row {row[:40]!r} has commas within its numbers; write 1234.5")
    return re.split("[ ,;]+", row)


def _are_numbered(rows: list[list[str]]) -> bool:
    return bool(np.all(np.diff([float(row[0]) for row in rows]) == 1))


def _from_biopython(text: str, form: str, kind: str, **options: Any) -> MotifCounts:
    from Bio import motifs

    try:
        motif = motifs.read(StringIO(text), form, **options)
    except ValueError as error:
        raise InputError("", str(error)) from None
    return MotifCounts("", ALPHABETS[kind], np.array([motif.counts[base] for base in "ACGT"]).T)
