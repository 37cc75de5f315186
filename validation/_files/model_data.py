"""The JSON file that holds a model's data."""

import json
import re
from pathlib import Path
from typing import Any

from analytic import InputError
from validation._files.data_files import without_repeats
from validation._files.text import read_document

# Python's lists take up to ten times the room of their JSON.
MOST_BYTES = 200_000_000


def read_json(file: Path) -> Any:
    try:
        text = read_document(file, MOST_BYTES)
        # Stan's files may have a bare Inf, which Python spells in full. Strings stay as they are.
        if "Inf" in text:
            text = re.sub(r'"(?:[^"\\]|\\.)*"|\bInf\b', _spelled_out, text)
        return json.loads(text, object_pairs_hook=without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(str(file), f"is not valid JSON: {error}") from None


def _spelled_out(found: re.Match[str]) -> str:
    return "Infinity" if found[0] == "Inf" else found[0]
