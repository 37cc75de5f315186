"""Run the code of docs/findings.md, section by section.

python -m benchmarks.findings [TEXT IN A HEADING]
"""

import logging
import re
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs/findings.md"


def sections() -> list[tuple[str, str]]:
    """Each heading, with the code beneath it. The first holds the helpers."""
    parts = PAGE.read_text("utf-8").split("\n## ")
    code = ("".join(re.findall("```python\n(.*?)```", part, re.DOTALL)) for part in parts)
    return [(p.partition("\n")[0], c) for p, c in zip(parts, code, strict=True) if c]


def main(only: str = "") -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    print(f"PyMC {version('pymc')}")
    (_, helpers), *findings = sections()
    for heading, code in findings:
        if only in heading:
            print(f"\n{heading}", flush=True)
            exec(helpers + code, {})


if __name__ == "__main__":
    main(*sys.argv[1:])
