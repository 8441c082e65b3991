"""What a study searches: a base space per algorithm, refined per environment."""

import re

from search_spaces import ppo, sac
from search_spaces.space import Space

__all__ = ["Space", "space_for"]

_DECLARATIONS = {"ppo": ppo, "sac": sac}


def space_for(algo: str, env: str) -> Space:
    """The space of an environment's family, so Hopper's for Hopper-v4, or else the base space."""
    declarations = _DECLARATIONS[algo]
    space: Space = declarations.BY_ENVIRONMENT.get(re.sub(r"-v\d+$", "", env), declarations.BASE)
    return space
