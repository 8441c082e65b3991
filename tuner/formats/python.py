"""A standalone Python module, for projects that do not install tuner."""

import math
from typing import Any


class Code(str):
    """Source of ours, where any other text is quoted."""

    def __repr__(self) -> str:
        return str(self)


def to_python(document: dict[str, Any]) -> str:
    algo, env = document["algo"], document["env"] or "default"
    return (
        '"""Hyperparameters exported by tuner."""\n\n'
        f"{algo}_hyperparams = {literal({env: document['hyperparams']})}\n\n"
        f"provenance = {literal({algo: {env: document['provenance']}})}\n"
    )


def literal(value: Any, indent: str = "") -> str:
    """JSON data as source, a key to a line. All text goes through `repr`, so it stays text."""
    if isinstance(value, dict) and value:
        inner = indent + "    "
        lines = [f"{inner}{key!r}: {literal(item, inner)},\n" for key, item in value.items()]
        return f"{{\n{''.join(lines)}{indent}}}"
    if isinstance(value, list):
        return f"[{', '.join(literal(item, indent) for item in value)}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value)
