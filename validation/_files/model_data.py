"""The JSON file that holds a model's data."""

import json
from pathlib import Path
from typing import Any

from analytic import InputError
from validation._files.text import read_document

# Python's lists take up to ten times the room of their JSON.
MOST_BYTES = 200_000_000


def read_json(file: Path) -> Any:
    try:
        return json.loads(read_document(file, MOST_BYTES))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(str(file), f"is not valid JSON: {error}") from None
