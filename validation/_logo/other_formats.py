"""The formats that are known by sight and not read, so that a message can name them."""

import re

from analytic import InputError

READ = "FASTA, a3m, Clustal, Stockholm, PHYLIP, NEXUS, MSF, JASPAR, pfm, TRANSFAC, MEME and CIS-BP"
_MARKS = {
    "GenBank": r"LOCUS +\S+.* (bp|aa)\b",
    "EMBL or UniProt": r"SQ +(Sequence|SEQUENCE) ",
    "FASTQ": r"@.*\n[A-Za-z.]+\n\+",
    "SAM": r"@(HD|SQ) (VN|SN):",
    "MAF": r"##maf\b|a score=.*\ns ",
    "PIR": r">(P1|F1|DL|DC|RL|RC|XX|N1|N3);",
    "XMFA": r"#FormatVersion Mauve",
    "HMMER's profile": r"HMMER\d",
    "HH-suite's profile": r"HHsearch \d",
    "MEGA": r"#(MEGA|mega)\b",
    "VCF": r"##fileformat=VCF",
    "GFF": r"##gff-version",
    "BLAST's output": r"T?BLAST[NPX] \d",
    "PDB": r"ATOM +\d+ +\w+ +[A-Z]{1,3} ",
    "XML": r"\A\s*<(\?xml|\w+[ >])",
    "JSON": r"\A\s*(\{|\[\s*[{\[])",
    "Newick": r"\A\s*\(.*:\d",
}


def refuse_other_formats(head: str) -> None:
    for name, mark in _MARKS.items():
        if re.search(f"(?m)^(?:{mark})", head):
            raise InputError("", f"is in a format that is not read: {name}. Those read are {READ}")
