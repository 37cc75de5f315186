"""Aligned sequences, and the counts of their letters."""

import re
from collections import Counter
from dataclasses import replace
from io import StringIO
from itertools import islice, takewhile
from string import ascii_lowercase

import numpy as np

from analytic import InputError
from validation._core.arrays import Array
from validation._logo.counts import ALPHABETS, MOST_COLUMNS, MotifCounts
from validation._logo.other_formats import READ

Record = tuple[str, str]  # what to call a sequence in a message, and its letters

HEADERS = {"stockholm": "# *STOCKHOLM", "clustal": r"(CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign)"}
_GAPS = "-.~"
_AMBIGUOUS_BASES = "NRYKMSWBDHV?"
# With the stop, and the two rare amino acids, for which the prior has no component.
_AMBIGUOUS_RESIDUES = "XBZJUO*?"
_CHUNK_LETTERS = 2**20
_MOST_COMPARED = 10  # With more, a column has most letters by chance.
_FLANKED = re.compile(r"[a-z]*+([A-Z]{3,}+)[a-z]*+")
_NO_LOWER_CASE = str.maketrans("", "", ascii_lowercase)
_NO_INSERTIONS = str.maketrans("", "", ascii_lowercase + ".")
_A3M_NOTE = re.compile(r"\('(ss_(pred|conf|dssp)|sa_dssp|aa_(pred|dssp)|\S*_consensus)\b")
# Most of these are valid peptides too.
_HEADING = re.compile(
    r"(?i)((aa|dna|rna|nt|protein|peptide|binding|aligned|core)[_.-]?)?"
    r"(seq|sequence|peptide|pep|protein|epitope|site|motif|k-?mer|ligand|binder|alignment|window|"
    r"fragment|variant|read|string|name|value|column|header|cdr3|dna|rna|sample|target|hit|"
    r"candidate|substrate|antigen|residue|label|item|data|input|list)s?"
)
_JASPAR_NAME = re.compile(r"\('(MA|CN|PB|PF|PH|PL|MF|UN|POL)\d{3,4}\b")


def read_fasta(text: str) -> list[Record]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    uncommented = re.sub(r"(?m)^[;#].*\n?", "", text) if "\n;" in text or "\n#" in text else text
    return [
        (called(number, title), letters)
        for number, (title, letters) in enumerate(SimpleFastaParser(StringIO(uncommented)), 1)
    ]


def read_lines(text: str) -> list[Record]:
    records = [
        (f"the sequence on line {number}", line)
        for number, line in enumerate(text.split("\n"), 1)
        if line and not line.startswith("#")
    ]
    is_ragged = len({len(line) for _, line in records}) > 1
    if is_ragged and 2 * sum(bool(re.search(r"[ \d,;:=]", x)) for _, x in records) > len(records):
        raise InputError("", f"is in none of the formats that are read: {READ}")
    return records


def column_heading(text: str) -> re.Match[str] | None:
    """The first of a list of sequences, if it is a heading. If it may be either, it is refused."""
    lines = re.finditer(r"(?m)^[^#\s]\S*$", text)
    first, others = next(lines, None), [line[0] for line in islice(lines, _MOST_COMPARED)]
    if not (first and others) or set(first[0].upper()) <= set("ACGTUN" + _GAPS):
        return None
    word, is_aligned = first[0], len(first[0]) == len(others[0])
    stands_out = not any(_case_of(word) == _case_of(other) for other in others)
    # A sequence shares most of its letters with the others' columns, and a word only by chance.
    columns = zip(word.upper(), *map(str.upper, others), strict=False)
    is_unlike = 2 * sum(own in rest for own, *rest in columns) < len(word)
    is_heading = _HEADING.fullmatch(word)
    if is_heading and (stands_out or not is_aligned):
        return first
    if is_aligned and (is_heading or (stands_out and (is_unlike or word.istitle()))):
        line = text.count("\n", 0, first.start()) + 1
        advice = "Put # before it if it is a heading, or save the sequences as FASTA"
        raise InputError("", f"line {line}, {word!r}, may be a heading or a sequence. {advice}")
    return None


def _case_of(letters: str) -> tuple[bool, bool]:
    return letters.isupper(), letters.islower()


def count_fasta(records: list[Record], alphabet: str | None, is_a3m: bool) -> MotifCounts:
    """In a3m a lower-case letter is an insertion, which belongs to no column.

    A file is read so if its name says so, or if its sequences are aligned in no other way.
    """
    if not is_a3m and len({len(letters) for _, letters in records}) < 2:
        return count_sites(records, alphabet)
    sequences = [(name, letters) for name, letters in records if not _A3M_NOTE.search(name)]
    matches = [(name, letters.translate(_NO_INSERTIONS)) for name, letters in sequences]
    widths = {len(letters) for _, letters in matches}
    are_sites = all(_FLANKED.fullmatch(letters) for _, letters in records)
    if not is_a3m and (are_sites or len(widths) != 1 or 0 in widths):
        return count_sites(records, alphabet)
    found = count_letters(matches, alphabet)
    inserted = sum(
        len(letters) - len(letters.translate(_NO_LOWER_CASE)) for _, letters in sequences
    )
    notes = [f"It was read as a3m. Lower-case insertions left out: {inserted:,}."]
    if others := len(records) - len(sequences):
        notes.append(f"Rows of structure or consensus left out: {others}.")
    return replace(found, notes=(*notes, *found.notes))


def count_sites(records: list[Record], alphabet: str | None) -> MotifCounts:
    """JASPAR writes each site in capitals, amid its flanks in lower case.

    Sequences are read so if they have its names, or if only their capitals are aligned.
    """
    sites = [*takewhile(bool, (_FLANKED.fullmatch(letters) for _, letters in records))]
    if len(sites) < len(records) or all(letters.isupper() for _, letters in records):
        return count_letters(records, alphabet)
    cores = [(name, site[1]) for (name, _), site in zip(records, sites, strict=True) if site]
    layouts = {(site.start(1), site.end()) for site in sites if site}
    one_width = len({len(core) for _, core in cores}) == 1
    if _JASPAR_NAME.search(records[0][0]) or (one_width and len(layouts) > 1):
        found = count_letters(cores, alphabet)
        note = "Only the capitals were counted: the lower case was taken as the sites' flanks."
    else:
        found = count_letters(records, alphabet)
        note = "The lower-case letters around the capitals were counted too."
    return replace(found, notes=(note, *found.notes))


def read_interleaved(text: str, form: str) -> list[Record]:
    """One alignment in Clustal's format or Stockholm's."""
    from Bio import AlignIO

    # Biopython is strict about the layout and the marks under each block, so both are redone.
    start = re.search(rf"(?im)^(?:{HEADERS[form]}).*", text)
    lines = text[start.end() if start else 0 :].split("\n")
    lines = [line for line in lines if not line.startswith(("#", "/"))]
    places = [k for k, line in enumerate(lines) if line.strip(" *:.")]
    rows = [lines[k].split() for k in places]
    lengths: Counter[str] = Counter()
    for name, *rest in rows:
        if not rest or not all(word.isdigit() for word in rest[1:]):
            line = " ".join([name, *rest])[:60]
            raise InputError("", f"the line {line!r} should be a name and its letters")
        lengths[name] += len(rest[0])
    if not rows:
        return []
    _require_distinct([row[0] for row in rows], np.diff(places), form)
    width = max(map(len, lengths))
    blocks = ("\n" * (row[0] == rows[0][0]) + f"{row[0]:{width}} {row[1]}\n" for row in rows)
    header = "CLUSTAL" if form == "clustal" else "# STOCKHOLM 1.0"
    try:
        alignment = AlignIO.read(StringIO(f"{header}\n{''.join(blocks)}"), form)
    except (ValueError, AssertionError, IndexError) as error:
        names = [called(number, name) for number, name in enumerate(lengths, 1)]
        _require_one_length(names, list(lengths.values()))
        raise InputError("", f"has blocks that do not match. {error}") from None
    return [(called(k, each.id), str(each.seq)) for k, each in enumerate(alignment, 1)]


def _require_distinct(names: list[str], spacings: Array, form: str) -> None:
    """A name that comes again within a block would be taken to go on with the same sequence.

    In Clustal's format that holds only for the first, since the others are known by their place.
    """
    if not spacings.size or (len(set(names)) == 1 and spacings.min() > 1):
        return
    # Blocks lie further apart than their rows do, even in a file that is double-spaced.
    for block in np.split(np.array(names), np.flatnonzero(spacings > spacings.min()) + 1):
        for name, times in Counter(block.tolist()).items():
            if times > 1 and (form == "stockholm" or name == names[0]):
                raise InputError("", f"has two sequences called {name!r}; give them distinct names")


def count_letters(records: list[Record], alphabet: str | None) -> MotifCounts:
    """Case is ignored. Gaps and ambiguity codes are left out, and their columns kept."""
    _require_one_length([name for name, _ in records], [len(letters) for _, letters in records])
    if len(records[0][1]) > MOST_COLUMNS:
        raise InputError("", f"has {len(records[0][1]):,} columns; the limit is {MOST_COLUMNS:,}")
    joined = "".join(letters for _, letters in records).encode("ascii", "replace").upper()
    codes = np.frombuffer(joined, np.uint8).reshape(len(records), -1)
    present = np.flatnonzero(
        sum(np.bincount(part.ravel(), minlength=128) for part in _chunks(codes))
    )
    seen = _tally(codes, present)
    totals = {letter: int(counts.sum()) for letter, counts in seen.items()}
    kind = alphabet or _guess_alphabet(totals)
    letters, none = ALPHABETS[kind], np.zeros(codes.shape[1], dtype=int)
    ambiguous = _AMBIGUOUS_RESIDUES if kind == "protein" else _AMBIGUOUS_BASES
    alike = "TU" if alphabet in ("dna", "rna") else ""
    _require_known(records, set(seen), letters + alike + ambiguous + _GAPS, kind)
    spellings = [alike if letter in alike else letter for letter in letters]
    counts = np.stack([sum(seen.get(each, none) for each in ways) for ways in spellings], -1)
    notes = []
    if gaps := sum(totals.get(gap, 0) for gap in _GAPS):
        notes.append(f"Gaps left out: {gaps:,}.")
    if left := [f"{totals[code]:,} {code}" for code in ambiguous if code in totals]:
        notes.append(f"Ambiguity codes left out: {', '.join(left)}.")
    if not counts.any():
        raise InputError("", "has only gaps and ambiguity codes")
    gap_share = sum((seen.get(gap, none) for gap in _GAPS), none) / len(records)
    return MotifCounts("", letters, counts, tuple(notes), gap_share)


def called(number: int, title: str) -> str:
    return f"sequence {number} ({title[:60]!r})" if title else f"sequence {number}"


def _require_one_length(names: list[str], lengths: list[int]) -> None:
    if not any(lengths):
        raise InputError("", f"{names[0]} is empty" if names else "has no sequences")
    usual = Counter(filter(None, lengths)).most_common(1)[0][0]
    for name, length in zip(names, lengths, strict=True):
        if length != usual:
            other = names[lengths.index(usual)]
            problem = f"{name} has length {length:,}, but {other} has {usual:,}"
            raise InputError("", f"{problem}; the sequences must be aligned")


def _chunks(codes: Array) -> list[Array]:
    size = max(1, _CHUNK_LETTERS // codes.shape[1])
    return [codes[start : start + size] for start in range(0, len(codes), size)]


def _tally(codes: Array, present: Array) -> dict[str, Array]:
    """How often each character stands in each column."""
    index = np.zeros(128, dtype=np.intp)
    index[present] = np.arange(len(present))
    offsets = len(present) * np.arange(codes.shape[1])
    cells = len(present) * codes.shape[1]
    total = np.zeros(cells, dtype=int)
    for part in _chunks(codes):
        total += np.bincount((index[part] + offsets).ravel(), minlength=cells)
    return dict(zip(map(chr, present), total.reshape(-1, len(present)).T, strict=True))


def _guess_alphabet(totals: dict[str, int]) -> str:
    """By the majority, so that one mistyped base is an error and does not make a protein."""
    letters = {letter: count for letter, count in totals.items() if letter.isalpha()}
    if 2 * sum(letters.get(base, 0) for base in "ACGTUN") >= sum(letters.values()):
        return "rna" if letters.get("U", 0) > letters.get("T", 0) else "dna"
    if set(letters) <= set("ACGTU" + _AMBIGUOUS_BASES):
        raise InputError("", "could be protein, or DNA with many ambiguity codes; pass --alphabet")
    return "protein"


def _require_known(records: list[Record], seen: set[str], known: str, kind: str) -> None:
    # Any character that is not ASCII has been read as "?".
    if seen <= set(known) - {"?"}:
        return
    stranger = re.compile(f"[^{re.escape(known + known.lower())}]")
    for name, letters in records:
        if found := stranger.search(letters):
            what = "protein" if kind == "protein" else kind.upper()
            problem = (
                f"{name} has {found[0]!r} in column {found.start() + 1:,}, which is not {what}"
            )
            if found[0] in "TUtu":
                problem += f"; --alphabet {kind} reads T and U alike"
            elif found[0].isascii() and found[0].isalpha():
                problem += "; if these are proteins, pass --alphabet protein"
            raise InputError("", problem)
