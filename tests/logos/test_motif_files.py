import numpy as np
import pytest

from validation import InputError, load_motif

# Three sequences, as each format writes them.
COUNTS = [[2, 0, 0, 1], [0, 3, 0, 0], [0, 0, 3, 0], [1, 0, 0, 2], [0, 1, 1, 1]]
JASPAR = ">M1 one\nA [2 0 0 1 0]\nC [0 3 0 0 1]\nG [0 0 3 0 1]\nT [1 0 0 2 1]\n"
PFM = "2 0 0 1 0\n0 3 0 0 1\n0 0 3 0 1\n1 0 0 2 1\n"
ROWS = "".join(" ".join(map(str, row)) + "\n" for row in COUNTS)
NUMBERED = "".join(f"0{k} {row}\n" for k, row in enumerate(ROWS.splitlines(), 1))
CHANCES = "".join(" ".join(f"{count / 3:.6f}" for count in row) + "\n" for row in COUNTS)
MEME = f"MEME version 4\n\nMOTIF one\nletter-probability matrix: w= 5 nsites= 3\n{CHANCES}"
CLUSTAL = "CLUSTAL W\n\na  ACG 3\nb  ACG\nc  TCG\n    **\n\na  TC\nb  TG\nc  AT\n     \n"
STOCKHOLM = (
    "# STOCKHOLM 1.0\n#=GF ID one\na ACG\nb acg\nc TCG\n#=GC RF xxx\n\na TC\nb TG\nc AT\n//\n"
)
NEXUS = (
    "#NEXUS\nbegin data;\ndimensions ntax=3 nchar=5;\nformat datatype=dna matchchar=. gap=-;\n"
    "matrix\n'a one' ACGTC\nb ....G\nc T..AT\n;\nend;\n"
)
MSF = (
    "PileUp\n\n MSF: 5 Type: N Check: 0 ..\n\n"
    + "".join(f" Name: {name} oo Len: 5 Check: 0 Weight: 1\n" for name in "abc")
    + "\n//\n\n  1 3\na ACG\nb ACG\nc TCG\n\n  4 5\na TC\nb TG\nc AT\n"
)
FORMS = {
    "fasta": ">a\nACG\nTC\n>b\nacgtg\n>c\nTCGAT\n",
    "plain": "ACGTC\nACGTG\nTCGAT\n",
    "clustal": CLUSTAL,
    "clustal with a repeated name": CLUSTAL.replace("c  ", "b  "),
    "stockholm": STOCKHOLM,
    "jaspar": JASPAR,
    "jaspar in another order": "T: 1 0 0 2 1\nA: 2 0 0 1 0\nG: 0 0 3 0 1\nC: 0 3 0 0 1\n",
    "pfm": PFM,
    "pfm with commas": PFM.replace(" ", ","),
    "pfm by position": ROWS,
    "pfm by position, with a heading": f"Pos A C G T\n{NUMBERED}",
    "pfm from pandas": ",A,C,G,T\n" + NUMBERED.replace(" ", ","),
    "pfm under a comment, in another order": "#T G C A\n"
    + "".join(row[::-1] + "\n" for row in ROWS.splitlines()),
    "transfac": f"ID one\nXX\nP0 A C G T\n{NUMBERED}XX\n//\n",
    "transfac with no end": f"PO A C G T\n{NUMBERED}",
    "meme": MEME,
    "phylip": "3 5\na ACG\nb ACG\nc TCG\n\nTC\nTG\nAT\n",
    "phylip, sequential": "3 5\none ACG\nTC\ntwo ACG\nTG\nthree TCG\nAT\n",
    "phylip with names of ten letters": "3 5\nHomo sapieACGTC\nPan troglo ACGTG\nGorilla goTCGAT\n",
    "nexus": NEXUS,
    "msf": MSF,
    "msf with a repeated name": MSF.replace("c ", "b "),
    "cis-bp": f"TF T1\nTF Name one\nGene G1\nMotif M1\nFamily Zinc finger\nPos A C G T\n{NUMBERED}",
}
SAVED = {
    "as it is": lambda text: text,
    "by Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "in lower case": str.lower,
    "with tabs": lambda text: text.replace(" ", "\t"),
    "with empty rows": lambda text: "\n" + text.replace("\n", " \n\n"),
    "with a title": lambda text: "My binding sites\n" + text,
}


@pytest.fixture
def load(tmp_path):
    def from_text(text, *arguments, **options):
        (file := tmp_path / "sites").write_bytes(text.encode())
        return load_motif(file, *arguments, **options)

    return from_text


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_counts(load, form, saved):
    found = load(SAVED[saved](FORMS[form]))
    assert (found.alphabet, found.counts.tolist()) == ("ACGT", COUNTS)


def test_what_is_left_out_is_reported(load):
    found = load(">a\nA-NT\n>b\na.rT\n>c\nC-NT\n")
    assert found.counts.tolist() == [[2, 1, 0, 0], [0] * 4, [0] * 4, [0, 0, 0, 3]]
    assert found.notes == (
        "Gaps left out: 3.",
        "Ambiguity codes left out: 2 N, 1 R.",
        "Columns with no letters, where the posterior is the prior: 2.",
    )


@pytest.mark.parametrize(
    ("text", "alphabet", "letters", "total"),
    [
        ("ACGU\nACGU", None, "ACGU", 8),
        ("ACGU\nACGT", "rna", "ACGU", 8),
        ("MKVLEX\nMKILE*", None, "ACDEFGHIKLMNPQRSTVWY", 10),
        ("ACGT\nACGN", "protein", "ACDEFGHIKLMNPQRSTVWY", 8),
        (JASPAR.replace("T [", "U ["), None, "ACGU", 15),
        (
            "MEME version 5\nMOTIF p\nletter-probability matrix: nsites= 40\n" + "0.05 " * 20,
            None,
            "ACDEFGHIKLMNPQRSTVWY",
            40,
        ),
    ],
)
def test_alphabets(load, text, alphabet, letters, total):
    found = load(text, alphabet=alphabet)
    assert (found.alphabet, found.counts.sum()) == (letters, total)


@pytest.mark.parametrize(
    "text",
    [
        ">MA0004\tARNT\t1\nggACGTCa\n>MA0004\tARNT\t2\nttACGTGc\n>MA0004\tARNT\t3\ncaTCGATg\n",
        ">chr1:5-12(+)\nACGTCgga\n>chr2:1-8(-)\ntACGTGcc\n>chr3:2-9(+)\ncagTCGAT\n",
        "ACGTCg\nttACGTGcc\nTCGAT\n",
    ],
)
def test_the_flanks_of_sites_are_left_out(load, text):
    found = load(text)
    assert (found.counts.tolist(), "flanks" in found.notes[0]) == (COUNTS, True)


def test_an_alignment_with_a_stretch_in_capitals_is_read_whole(load):
    found = load(">a\naCGTc\n>b\naCGTg\n>c\ntCGAt\n")
    assert (found.counts.tolist(), "counted too" in found.notes[0]) == (COUNTS, True)


def meme_with(alphabet):
    return MEME.replace("MOTIF", f"{alphabet}\n\nMOTIF")


OWN_DNA = 'ALPHABET "mine" DNA-LIKE\nT "Thymine" 008000 ~ A\nC ~ G\nN = ACGT\nEND ALPHABET'


@pytest.mark.parametrize(
    ("alphabet", "letters"),
    [
        (OWN_DNA, "ACGT"),
        ('ALPHABET "mine"\nU # uracil\nG\nC\nA\nT = U\nEND ALPHABET', "ACGU"),
        ("Background letter frequencies (from a file):\nA 0.3 C 0.2\nG 0.2 U 0.3", "ACGU"),
    ],
)
def test_memes_own_spelling_of_a_known_alphabet(load, alphabet, letters):
    found = load(meme_with(alphabet))
    assert (found.alphabet, found.counts.tolist()) == (letters, COUNTS)


def test_fractions_and_unequal_totals_are_kept(load):
    assert load("0.5 7\n1.25 0\n0 0\n3 1e1").counts.tolist() == [[0.5, 1.25, 0, 3], [7, 0, 0, 10]]


def test_four_positions(load):
    assert load("".join(CHANCES.splitlines(True)[1:]), sites=3).counts.tolist() == COUNTS[1:]
    assert "each row was taken as a letter" in load("9 0 0 1\n" * 4).notes[0]


def test_probabilities_need_a_number_of_sites(load):
    assert "--sites" in load(CHANCES).notes[0]
    assert load(CHANCES, sites=3).counts.tolist() == COUNTS
    unstated = MEME.replace("nsites= 3", "")
    assert "default of 20" in load(unstated).notes[0]
    np.testing.assert_allclose(load(unstated).counts, np.array(COUNTS) * 20 / 3, atol=1e-4)
    assert load(unstated, sites=3).counts.tolist() == COUNTS


@pytest.mark.parametrize("form", ["jaspar", "transfac", "meme", "stockholm"])
def test_picking_one_of_several(load, form):
    both = FORMS[form] + FORMS[form].replace("one", "two").replace("M1", "M2")
    assert "first of 2 motifs" in load(both).notes[0]
    for choice in ("TWO", "2", 2):
        assert load(both, choice).name.endswith("two")
    with pytest.raises(InputError, match=r"has no motif 'three'; it has 2 motifs \(1 .*one, 2 "):
        load(both, "three")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (">a\n>b\n", r"sequence 1 \('a'\) is empty"),
        (">a\nACG\n>b\nACGT\n>c\nACGT", r"sequence 1 \('a'\) has length 3, but sequence 2 \('b'\)"),
        ("ACGT\n\nACG\nACGT", "line 3 has length 3"),
        (CLUSTAL.replace("TG", "T"), r"sequence 2 \('b'\) has length 4"),
        (STOCKHOLM.replace("c AT\n", ""), r"sequence 3 \('c'\) has length 3"),
        (">a\nACGT\n>b\nACET", r"sequence 2 \('b'\) has 'E' in column 3, which is not DNA"),
        (">a\nACGT\n>b\nACéT", r"sequence 2 \('b'\) has 'é'"),
        (">a\nACGT\n>b\nAC1T", r"sequence 2 \('b'\) has '1'"),
        (">a\nTTGT\n>b\nACUT", "reads T and U alike"),
        (">a\nMKVL\n>b\nMK!L", r"sequence 2 \('b'\) has '!' in column 3, which is not protein"),
        ("RYKM\nRYKA", "pass --alphabet"),
        ("--\nNN", "only gaps"),
        ("human MKVLA\nmouse MKVLA", "line 1 has ' ' in column 6"),
        ("CLUSTAL W\n\nman ACGT\nman ACGA\n", "two sequences called 'man'"),
        ("CLUSTAL W\n\na ACGT\nb ACGA\na TCGT\nb TCGA\n", "two sequences called 'a'"),
        ("CLUSTAL W\n\n" + "a AC\nb AC\na TC\nb TC\n  *\n\n" * 2, "two sequences called 'a'"),
        ("# STOCKHOLM 1.0\na ACGT\nb AC\nb GT\n//\n", "two sequences called 'b'"),
        (meme_with(OWN_DNA.replace("C ~", "M ~")), "alphabet 'AGMT', which is not DNA"),
        (meme_with('ALPHABET "RNA-like" RNA-LIKE\nW\nX\nY\nZ\nEND ALPHABET'), "alphabet 'WXYZ'"),
        (meme_with("Background letter frequencies\nH 0.25 E 0.25 L 0.25 T 0.25"), "'EHLT'"),
        ("A,9,,1\nC,0,,2\nG,,0,3\nT,,0,4", "has an empty cell"),
        (NUMBERED[: NUMBERED.index("05")], "may have its rows numbered"),
        (JASPAR.replace("3 0 0 1", "3 0 0"), "row 2 has 4 counts"),
        (JASPAR.replace("3 0 0 1", "3 x 0 1"), "is not a row of counts"),
        (JASPAR.replace("3 0 0 1", "-3 0 0 1"), "-3 for C in column 2"),
        (JASPAR.replace("G [", "C ["), "one row of counts for each"),
        (PFM.replace("2 ", "2,5 "), "commas within its numbers"),
        (FORMS["transfac"].replace("03 ", "07 "), "row number"),
        (MEME.replace("w= 5", "w= 6"), "has 5 rows, but says w= 6"),
        (MEME.replace("1.000000", "0.5"), "does not sum to 1"),
    ],
)
def test_bad_files(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("file", "shape", "totals"),
    [
        ("lambda_ci_cro.fa", (19, 4), (12, 12)),
        ("cap_dna.fa", (22, 4), (49, 49)),
        ("MA0139.1.jaspar", (19, 4), (908, 913)),
        ("SRF.pfm", (12, 4), (46, 46)),
        ("MA0056.1.transfac", (6, 4), (20, 20)),
        ("minimal_test.meme", (19, 4), (17, 17)),
        ("globins45.sto", (156, 20), (None, 45)),
        ("hedgehog.aln", (447, 20), (None, 5)),
    ],
)
def test_real_files(real_data, file, shape, totals):
    counts = load_motif(real_data / file).counts
    assert counts.shape == shape
    assert totals[0] in (None, counts.sum(1).min())
    assert counts.sum(1).max() == totals[1]


def test_lower_case_in_a3m_is_an_insertion(load, tmp_path):
    found = load("#5 1\n>ss_pred\nCCHHE\n>a\nACGTC\n>b\nACttGTG\n>c\nTCGaAT\n\0")
    assert found.counts.tolist() == COUNTS
    assert "insertions left out: 3" in found.notes[0]
    # These are of one length by chance, so only the file's name says that it is a3m.
    (file := tmp_path / "hits.A3M").write_text(">a\nAcCGTC\n>b\nACGtTG\n>c\nTCGATa\n")
    assert load_motif(file).counts.tolist() == COUNTS
    with pytest.raises(InputError, match="must be aligned"):
        load(">a\nACGTC\n>b\nACttGT\n")


def test_a_sequential_phylip_whose_lines_would_fit_an_interleaved_one(load):
    rows = ["Mouse     " + "A" * 10, "A" * 20, "Rat       " + "C" * 10, "C" * 20]
    assert load("2 30\n" + "\n".join(rows)).counts.tolist() == [[1, 1, 0, 0]] * 30


def test_the_share_of_gaps_in_each_column(load):
    assert load("AC-T\nA--T\nN.-T\nACGT\n").gap_share.tolist() == [0, 0.5, 0.75, 0]
    assert load(JASPAR).gap_share is None


def test_a_second_motif_of_cis_bp_and_one_with_no_matrix(load):
    text = "TF T0\nTF Name none\nMotif M0\nPos A C G T\n\n\n" + FORMS["cis-bp"]
    assert load(text, "M1").counts.tolist() == COUNTS
    with pytest.raises(InputError, match="none M0: has no matrix"):
        load(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("LOCUS       X1   12 bp    DNA\nORIGIN\n  1 acgtacgtac gt\n//\n", "not read: GenBank"),
        ("@read\nACGT\n+\nIIII\n", "not read: FASTQ"),
        ("##maf version=1\na score=1\ns a 0 3 + 9 ACG\n", "not read: MAF"),
        (">P1;one\na protein\nMKV*\n", "not read: PIR"),
        ("HMMER3/f [3.1]\nNAME  globin\n", "not read: HMMER"),
        ("chr1 10 20 peak\nchr2 30 4000 other\nchr3 1 2 x\n", "none of the formats"),
        ("3 6\na ACGTC\nb ACGTG\nc TCGAT\n", "PHYLIP, but does not hold just the 3 sequences of 6"),
        ("#NEXUS\nbegin trees;\ntree t = (a,b);\nend;\n", "NEXUS, but has no matrix"),
        (NEXUS.replace("nchar=5", "nchar=6"), "NEXUS, but cannot be read"),
        (MSF.replace("c AT", "c ATT"), "MSF, but its rows do not fit"),
        (MSF.replace("c AT", "d AT"), "no Name: line announces"),
    ],
)
def test_a_format_is_named_when_it_cannot_be_read(load, text, words):
    with pytest.raises(InputError, match=words):
        load(text)


PEPTIDES = "MKLVAAG\nMKLVAAC\nMKIVAAG\n"


@pytest.mark.parametrize("heading", ["peptide", "Peptide", "epitope", "SEQUENCE", "aa_seq"])
def test_a_heading_is_no_peptide(tmp_path, heading):
    (tmp_path / "p.txt").write_text(f"{heading}\n{PEPTIDES}")
    found = load_motif(tmp_path / "p.txt")
    assert found.counts.sum(1).tolist() == [3] * 7
    assert found.notes == (f"Left out as a title: {heading!r}.",)


@pytest.mark.parametrize("first", ["PEPTIDE", "TARGETS", "cleaved", "Matches"])
def test_a_line_that_may_be_a_heading_or_a_peptide_is_named(tmp_path, first):
    (tmp_path / "p.txt").write_text(f"\n{first}\n{PEPTIDES}")
    with pytest.raises(InputError, match=f"line 2, '{first}', may be a heading or a sequence"):
        load_motif(tmp_path / "p.txt")


@pytest.mark.parametrize("first", ["mklvaag", "WWHHDDE"])
def test_a_first_peptide_that_is_merely_odd_is_counted(tmp_path, first):
    (tmp_path / "p.txt").write_text(f"{first}\n{PEPTIDES}")
    assert load_motif(tmp_path / "p.txt").counts.sum(1).tolist() == [4] * 7


def test_a_column_of_totals_is_no_position(load):
    with pytest.raises(InputError, match="position 4 sums up the others"):
        load("base,1,2,3,Total\nA,3,0,1,4\nC,1,4,1,6\nG,0,0,1,1\nT,0,0,1,1\n")
