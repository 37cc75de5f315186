"""CmdStan's CSV, whose comments say which rows are draws and how many there should be."""

import re
from math import ceil

_SETTINGS = re.compile(r"(?im)^\W*(stan_version_major|method\s*=\s*sample)")
_HEADER = re.compile(r"(?im)^\W*lp__\W")
_HEAD = 100_000  # characters


def has_settings(text: str) -> bool:
    """Such a file is as Stan wrote it: one chain, in order, whatever its variables are called."""
    return bool(_SETTINGS.search(text[:_HEAD]))


def is_output(text: str) -> bool:
    return has_settings(text) or bool(_HEADER.search(text[:_HEAD]))


def refuse_diagnostics(header: list[str]) -> None:
    """That file has the unconstrained parameters, and then the momentum and gradient of each."""
    own = [cell for cell in header if cell and not cell.endswith("__")]
    first = own[: len(own) // 3]
    if "lp__" in header and first and own == [p + c for p in ("", "p_", "g_") for c in first]:
        raise ValueError(
            "is Stan's diagnostic file, whose parameters are on the unconstrained scale; "
            "give the output file of the same run"
        )


def kept_draws(text: str) -> str:
    """The header and the draws. Other lines are left empty, so that line numbers hold."""
    lines = text.splitlines()
    comments = {i: line for i, line in enumerate(lines) if line.lstrip('" ').startswith("#")}
    found = re.findall(r"^\W*(\w+)\s*=\s*(\w+)", "\n".join(comments.values()).lower(), re.MULTILINE)
    settings = dict(reversed(found))
    filled = [i for i, line in enumerate(lines) if i not in comments and line.strip(" \t,;")]
    header = next((i for i in filled if "lp__" in lines[i].lower()), min(filled, default=None))
    if header is None:
        raise ValueError("is cut off before its header")
    rows = [i for i in filled if i > header]

    method, thin = settings.get("method", "sample"), max(1, _count(settings, "thin"))
    if method in ("optimize", "diagnose", "log_prob"):
        raise ValueError(f"holds no draws: Stan's method was {method}")
    adapted = [i for i, line in comments.items() if "adaptation terminated" in line.lower()]
    if method == "variational":
        skipped = 1  # the approximation's mean
    elif adapted:
        skipped = sum(row < adapted[0] for row in rows)
    elif (
        settings.get("save_warmup") in ("1", "true") and settings.get("algorithm") != "fixed_param"
    ):
        skipped = ceil(_count(settings, "num_warmup") / thin)
    else:
        skipped = 0
    draws = rows[skipped:]
    expected = ceil(_count(settings, "num_samples") / thin) if method == "sample" else 0
    is_whole = not (comments and draws) or draws[-1] < len(lines) - 1 or text.endswith("\n")
    if len(draws) - (not is_whole) < expected:
        raise ValueError(
            f"is cut off: it has {len(draws) - (not is_whole):,} of {expected:,} draws"
        )
    kept = {header, *draws}
    return "\n".join(line if i in kept else "" for i, line in enumerate(lines))


def _count(settings: dict[str, str], key: str) -> int:
    return int(settings[key]) if re.fullmatch(r"\d{1,18}", settings.get(key, "")) else 0
