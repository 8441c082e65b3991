"""What a study searches: a base space per algorithm, refined per environment."""

import re
from typing import Any

from search_spaces import ppo, sac
from search_spaces.space import Space

__all__ = ["Space", "space_for", "widened"]

_DECLARATIONS = {"ppo": ppo, "sac": sac}


def space_for(algo: str, *envs: str) -> Space:
    """The space of an environment's family, so Hopper's for Hopper-v4, or else the base space.

    Several environments get the base space too, unless they all have the same.
    """
    declarations = _DECLARATIONS[algo]
    base: Space = declarations.BASE
    first, *others = (declarations.BY_ENVIRONMENT.get(re.sub(r"-v\d+$", "", e), base) for e in envs)
    return first if all(other == first for other in others) else base


def widened(algo: str, space: Space) -> tuple[Space, dict[str, Any]]:
    """The space for physics on a GPU, and values that bring a preset for a CPU into it.

    There a step of thousands of environments takes hardly longer than a step of ten.
    """
    declarations = _DECLARATIONS[algo]
    return space.refined(**declarations.MANY_ENVIRONMENTS), declarations.MANY_ENVIRONMENTS_START
