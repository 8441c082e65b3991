"""Any environment, as Gymnasium itself makes and steps it."""

import sys
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id
from gymnasium.spaces import Box, Discrete, flatdim
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.typing import NDArray

from tuner.envs.vector import ActionSpace, Step
from tuner.errors import InputError


def make_stock(env_id: str, gym_kwargs: Mapping[str, Any]) -> gym.Env[Any, Any]:
    if ":" in env_id and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for the module of `module:Env-v0`
    with warnings.catch_warnings():
        # v4 is a deliberate choice, and `check_env` refuses an id with no version.
        warnings.filterwarnings("ignore", ".*(is out of date|Using the latest versioned)")
        return gym.make(env_id, **{"disable_env_checker": True, **gym_kwargs})


class StockEnv:
    """A `VectorEnv` on Gymnasium's vector environment."""

    def __init__(self, env_id: str, gym_kwargs: Mapping[str, Any], count: int) -> None:
        self._envs: Any = SyncVectorEnv(
            [partial(make_stock, env_id, gym_kwargs)] * count,
            autoreset_mode=AutoresetMode.SAME_STEP,
        )
        self.count = count
        self.observation_size = flatdim(self._envs.single_observation_space)
        self.action_space = cast(ActionSpace, self._envs.single_action_space)

    def reset(self, seed: int) -> NDArray[np.floating]:
        # Gymnasium's own seed, seed + 1, ... would give neighbouring seeds the same episodes.
        seeds = np.random.SeedSequence(seed).generate_state(self.count).tolist()
        return self._flat(self._envs.reset(seed=seeds)[0])

    def step(self, actions: NDArray[Any]) -> Step:
        observation, reward, terminated, truncated, info = self._envs.step(actions)
        observation = final = self._flat(observation)
        if "final_obs" in info:
            final = observation.copy()
            for index in np.flatnonzero(info["_final_obs"]):
                final[index] = np.ravel(info["final_obs"][index])
        return Step(observation, reward, terminated, truncated, final)

    def close(self) -> None:
        self._envs.close()

    def _flat(self, observations: NDArray[Any]) -> NDArray[np.floating]:
        return observations.reshape(self.count, -1).astype(np.float64, copy=False)


def check_env(env_id: str, gym_kwargs: Mapping[str, Any]) -> None:
    """Raise an `InputError` unless the environment exists and our learners can train on it."""
    module, colon, _ = env_id.rpartition(":")
    if colon and not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"{module!r} is not a module's name. For my_env.py, write my_env:Env-v0.")
    try:
        with make_stock(env_id, gym_kwargs) as env:
            _check_spaces(env_id, env)
            if gym_kwargs:  # most environments first use their arguments in a step
                env.reset(seed=0)
                env.step(env.action_space.sample())
    except InputError:
        raise
    except (gym.error.Error, ImportError) as error:
        raise InputError(_unavailable(env_id, error)) from None
    except Exception as error:
        if not gym_kwargs:
            raise
        reason = str(error).partition(" was raised from the environment creator")[0]
        raise InputError(f"{env_id} fails with the arguments {gym_kwargs}: {reason}") from None

    # Left open, the id would come to mean another environment than its presets were tuned on.
    if env.spec and env.spec.id != env_id.rpartition(":")[2]:
        raise InputError(f"{env_id} has no version. Did you mean {env.spec.id}?")


def _check_spaces(env_id: str, env: gym.Env[Any, Any]) -> None:
    observations, actions = env.observation_space, env.action_space
    if not isinstance(observations, Box) or len(observations.shape) > 2:
        raise InputError(
            f"{env_id} observes {observations}. tuner needs a Box of features, not an image "
            "or another kind of space."
        )
    if not (isinstance(actions, Discrete) or (isinstance(actions, Box) and actions.is_bounded())):
        raise InputError(
            f"{env_id} takes the actions {actions}. tuner needs Discrete actions or a Box with "
            "finite bounds."
        )


def _unavailable(env_id: str, error: Exception) -> str:
    # Gymnasium keeps its retired MuJoCo ids registered, with a function that only raises.
    if "gymnasium-robotics" in str(error) or isinstance(error, gym.error.DeprecatedEnv):
        namespace, name, _ = parse_env_id(env_id.rpartition(":")[2])
        successor = get_env_id(namespace, name, find_highest_version(namespace, name))
        closest = get_env_id(namespace, name, 4)
        if closest in gym.registry and closest not in (successor, env_id):
            successor = f"{closest} or {successor}"
        return f"Gymnasium has retired {env_id}. Use {successor}."
    message = f"Cannot make the environment {env_id}: {error}"
    if isinstance(error, gym.error.NameNotFound) and ":" not in env_id:
        message += f" If it is your own, register it in a module and use module:{env_id}."
    return message
