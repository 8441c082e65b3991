"""An observation space as JSON, with just what it takes to flatten observations again."""

from typing import Any

import numpy as np
from gymnasium import spaces


def to_json(space: spaces.Space[Any]) -> dict[str, Any]:
    match space:
        case spaces.Dict():
            return {"dict": [[key, to_json(part)] for key, part in space.items()]}
        case spaces.Tuple():
            return {"tuple": [to_json(part) for part in space.spaces]}
        case spaces.Discrete():
            return {"discrete": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {"discrete": space.nvec.tolist(), "start": space.start.tolist()}
    return {"values": spaces.flatdim(space), "dtype": str(space.dtype)}


def from_json(data: Any) -> spaces.Space[Any]:
    match data:
        case {"dict": list(parts)}:
            return spaces.Dict([(key, from_json(part)) for key, part in parts])
        case {"tuple": list(parts)}:
            return spaces.Tuple(map(from_json, parts))
        case {"discrete": int(count), "start": int(start)}:
            return spaces.Discrete(count, start=start)
        case {"discrete": list(counts), "start": list(starts)}:
            return spaces.MultiDiscrete(counts, start=starts)
        case {"values": int(size), "dtype": str(dtype)}:
            return spaces.Box(0, 1, (size,), np.dtype(dtype).type)
    raise ValueError(f"{data!r:.80} is not an observation space")
