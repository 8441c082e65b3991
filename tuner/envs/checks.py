"""Finding out whether an environment exists, and whether our learners can train on it."""

import traceback
from collections.abc import Iterator
from contextlib import ExitStack
from time import monotonic
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from tuner.config.base import FACTORY
from tuner.envs import seals
from tuner.envs.recipe import Recipe, has_time_limit
from tuner.errors import InputError, did_you_mean

MAX_OBSERVATION_SIZE = 2**16
MAX_EPISODE_STEPS = 100_000
PROBE_SECONDS = 20
_FEATURES = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)


def check_env(recipe: Recipe) -> gym.Env[Any, Any]:
    """Raise an `InputError` unless it can be trained on. Returns the environment, closed."""
    module, colon, name = recipe.id.rpartition(":")
    if colon and not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"{module!r} is not a module's name. For my_env.py, write my_env:Env-v0.")
    if recipe.id == FACTORY and not recipe.get_spec:
        raise InputError(
            "This environment came from a function, which is never stored. Give the function "
            "again, as `env` in Python."
        )
    try:
        with ExitStack() as stack:
            env = stack.enter_context(recipe.make())
            if recipe.get_spec and stack.enter_context(recipe.make()).unwrapped is env.unwrapped:
                raise InputError("The function must make a new environment on every call.")
            _check_observations(recipe.id, env.observation_space)
            _check_actions(recipe.id, env.action_space)
            _check_episodes(recipe.id, env)
    except InputError:
        raise
    except (gym.error.Error, ImportError) as error:
        raise InputError(_unavailable(recipe.id, error)) from None
    except (Exception, SystemExit) as error:  # a module may exit on import, as argparse does
        raise InputError(_broken(recipe, error)) from None

    # Left open, the id would come to mean another environment than its presets were tuned on.
    if env.spec and env.spec.id != name and recipe.id != FACTORY:
        raise InputError(f"{recipe.id} has no version. Did you mean {env.spec.id}?")
    return env


def never_ended(steps: int) -> InputError:
    return InputError(
        f"An episode went on for {steps:,} steps. Give the environment a time limit, such as "
        "--env-arg max_episode_steps=1000."
    )


def _check_observations(env_id: str, space: spaces.Space[Any]) -> None:
    for part in _parts(space):
        if not isinstance(part, _FEATURES):
            raise InputError(
                f"{env_id} observes a {type(part).__name__} space. tuner takes Box, Discrete, "
                "MultiBinary and MultiDiscrete observations, and a Dict or Tuple of them."
            )
        if len(part.shape or ()) > (1 if part.dtype == np.uint8 else 2):
            raise InputError(
                f"{env_id} observes an image, of shape {part.shape}, and tuner has no "
                "convolutional networks. To take its values as features, add --wrapper "
                "FlattenObservation."
            )
    if not 0 < (size := spaces.flatdim(space)) <= MAX_OBSERVATION_SIZE:
        raise InputError(
            f"{env_id}'s observations flatten to {size:,} values. tuner takes 1 to "
            f"{MAX_OBSERVATION_SIZE:,}."
        )


def _parts(space: spaces.Space[Any]) -> Iterator[spaces.Space[Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        if isinstance(space, spaces.Dict) and not all(isinstance(k, str | int) for k in space):
            raise InputError(f"The keys of Dict observations must be str or int: {list(space)}.")
        for part in space.values() if isinstance(space, spaces.Dict) else space.spaces:
            yield from _parts(part)
    else:
        yield space


def _check_actions(env_id: str, space: spaces.Space[Any]) -> None:
    if isinstance(space, spaces.Box) and not space.is_bounded():
        raise InputError(
            f"{env_id}'s actions are unbounded. Give their Box finite bounds. If ClipAction took "
            "them away, leave it out: tuner clips actions."
        )
    if not isinstance(space, spaces.Box | spaces.Discrete):
        raise InputError(
            f"{env_id} takes {type(space).__name__} actions. tuner needs Discrete actions or a Box "
            "with finite bounds."
        )


def _check_episodes(env_id: str, env: gym.Env[Any, Any]) -> None:
    """Take a random step, or with no time limit a whole episode of them."""
    limited, deadline = has_time_limit(env), monotonic() + PROBE_SECONDS
    env.action_space.seed(0)
    _check_outcome(env_id, env, env.reset(seed=0)[0], reward=0)
    for steps in range(1, MAX_EPISODE_STEPS + 1):
        observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        if steps == 1:
            _check_outcome(env_id, env, observation, reward)
        if limited or terminated or truncated:
            return
        if monotonic() > deadline:
            raise never_ended(steps)
    raise never_ended(MAX_EPISODE_STEPS)


def _check_outcome(env_id: str, env: gym.Env[Any, Any], observation: Any, reward: Any) -> None:
    size, declared = (
        len(spaces.flatten(env.observation_space, observation)),
        spaces.flatdim(env.observation_space),
    )
    if size != declared:
        raise InputError(
            f"{env_id} gave an observation of {size} values, but its observation_space has "
            f"{declared}."
        )
    if reward is None or np.size(reward) != 1:
        raise InputError(f"{env_id} gave the reward {reward!r:.80}, which is not one number.")


def _broken(recipe: Recipe, error: BaseException) -> str:
    while error.__cause__ and " was raised from the environment creator" in str(error):
        error = error.__cause__
    place = traceback.extract_tb(error.__traceback__)[-1]
    arguments = f" with the arguments {recipe.gym_kwargs}" if recipe.gym_kwargs else ""
    return (
        f"{recipe.id} fails{arguments}: {type(error).__name__}: {error} "
        f"({place.filename}, line {place.lineno})"
    )


def _unavailable(env_id: str, error: Exception) -> str:
    if isinstance(error, gym.error.DependencyNotInstalled) and "Box2D" in str(error):
        return (
            f"{env_id} needs Box2D, which is not installed. Run: pip install swig setuptools && "
            "pip install --no-build-isolation box2d-py"
        )
    if env_id.lower().startswith("seals/") and isinstance(error, gym.error.NamespaceNotFound):
        return (
            f"tuner has no {env_id}. {did_you_mean(env_id, seals.IDS)} With the seals package "
            f"installed, its other tasks are like seals:{env_id}."
        )
    # Gymnasium keeps its retired MuJoCo ids registered, with a function that only raises.
    if "gymnasium-robotics" in str(error) or isinstance(error, gym.error.DeprecatedEnv):
        namespace, name, _ = parse_env_id(env_id.rpartition(":")[2])
        successor = get_env_id(namespace, name, find_highest_version(namespace, name))
        closest = get_env_id(namespace, name, 4)
        if closest in gym.registry and closest not in (successor, env_id):
            successor = f"{closest} or {successor}"
        return f"Gymnasium has retired {env_id}. Use {successor}."
    message = f"Cannot make the environment {env_id}: {error}"
    if isinstance(error, gym.error.NameNotFound) and ":" not in env_id and env_id != FACTORY:
        message += f" If it is your own, register it in a module and use module:{env_id}."
    return message
