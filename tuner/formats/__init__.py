"""A preset document as text, one module per format."""

from collections.abc import Callable
from typing import Any

from tuner.formats.json import to_json
from tuner.formats.python import to_python

__all__ = ["WRITERS", "to_json"]

WRITERS: dict[str, Callable[[dict[str, Any]], str]] = {"json": to_json, "python": to_python}
