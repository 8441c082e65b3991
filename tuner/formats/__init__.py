"""Presets as text, ours and other libraries'. One module per format."""

from collections.abc import Callable
from typing import Any

from tuner.formats import sb3_module
from tuner.formats.json import to_json
from tuner.formats.python import to_python
from tuner.formats.rsl_rl import to_rsl_rl
from tuner.formats.targets import Exported, Target
from tuner.formats.zoo import to_zoo

__all__ = ["TARGETS", "WRITERS", "Target", "to_json"]

WRITERS: dict[str, Callable[[dict[str, Any]], Exported]] = {
    "json": lambda document: Exported(to_json(document), []),
    "python": lambda document: Exported(to_python(document), []),
    "sb3": sb3_module.to_sb3,
    "zoo": to_zoo,
    "rsl-rl": to_rsl_rl,
}
TARGETS = {"sb3": sb3_module.TARGET}
"""What `--for` takes."""
