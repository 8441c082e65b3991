"""What a study searches: a base space per algorithm, refined per environment."""

import re
from typing import Any

from search_spaces import erl, gail, ppo, sac, trex
from search_spaces.space import Space

__all__ = ["Space", "space_for", "widened"]

_DECLARATIONS = {
    "ppo": ppo.SPACES,
    "sac": sac.SPACES,
    "gail": gail.SPACES,
    "trex": trex.ON_SAC,
    "trex_ppo": trex.ON_PPO,
    "erl": erl.SPACES,
}


def space_for(algo: str, *envs: str) -> Space:
    """The space of an environment's family, so Hopper's for Hopper-v4, or else the base space.

    Several environments get the base space too, unless they all have the same.
    """
    spaces, families = _DECLARATIONS[algo], (re.sub(r"^seals/|-v\d+$", "", env) for env in envs)
    first, *others = (spaces.by_environment.get(family, spaces.base) for family in families)
    return first if all(other == first for other in others) else spaces.base


def widened(algo: str, space: Space) -> tuple[Space, dict[str, Any]]:
    """The space for physics on a GPU, and values that bring a preset for a CPU into it.

    There a step of thousands of environments takes hardly longer than a step of ten.
    """
    spaces = _DECLARATIONS[algo]
    return space.refined(None, **spaces.many_environments), spaces.many_environments_start
