"""Our own format: what the `presets` folder holds and `--preset` takes."""

import json
from typing import Any


def to_json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2) + "\n"
