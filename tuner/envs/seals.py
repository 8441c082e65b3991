"""The seals benchmark's MuJoCo tasks, which are Gymnasium's with a fixed horizon."""

from dataclasses import replace

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

_CAN_FALL = ("Ant", "Hopper", "Humanoid", "Walker2d")
IDS = {f"seals/{name}-v1": name for name in sorted([*_CAN_FALL, "HalfCheetah", "Swimmer"])}


def spec_of(env_id: str) -> EnvSpec | None:
    """It is not registered, which would clash with the seals package."""
    if (name := IDS.get(env_id)) is None:
        return None
    kwargs = {"exclude_current_positions_from_observation": False}
    if name in _CAN_FALL:
        kwargs["terminate_when_unhealthy"] = False
    return replace(gym.registry[f"{name}-v4"], id=env_id, kwargs=kwargs)
