"""The seals benchmark's MuJoCo tasks, which are Gymnasium's with a fixed horizon."""

from dataclasses import replace

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

_CAN_FALL = ("Ant", "Hopper", "Humanoid", "Walker2d")
IDS = {f"seals/{name}-v1": name for name in sorted([*_CAN_FALL, "HalfCheetah", "Swimmer"])}


def with_endings(env_id: str) -> tuple[str, dict[str, bool]]:
    """The id and arguments of the same task where a fall ends the episode, as PPO needs it to."""
    if env_id not in IDS:
        return env_id, {}
    return f"{IDS[env_id]}-v4", {"exclude_current_positions_from_observation": False}


def spec_of(env_id: str) -> EnvSpec | None:
    """It is not registered, which would clash with the seals package."""
    if env_id not in IDS:
        return None
    stock, kwargs = with_endings(env_id)
    if IDS[env_id] in _CAN_FALL:
        kwargs["terminate_when_unhealthy"] = False
    return replace(gym.registry[stock], id=env_id, kwargs=kwargs)
