"""Finding out, before any work, whether a job can run here."""

import re
import sys
from typing import Any

import gymnasium as gym
from gymnasium.spaces import Discrete, flatdim

from tuner import machine
from tuner.config import Hyperparams, model_for
from tuner.envs import Recipe, check_env, lean_mujoco, make_env
from tuner.errors import InputError, one_of
from tuner.training.job import Findings, Job

PHYSICS = ("auto", "envpool")


def recipe_for(job: Job) -> Recipe:
    settings = job.hyperparams["env_kwargs"]
    return Recipe(job.env, settings["gym_kwargs"], settings["wrappers"], job.get_spec)


def check(job: Job, report: object = None) -> Findings:
    """Raise an `InputError` if the environment or device is unusable."""
    one_of("physics", job.physics, PHYSICS)
    recipe = recipe_for(job)
    with lean_mujoco():
        env = check_env(recipe)
    if isinstance(env.action_space, Discrete) and not model_for(job.algo).takes_discrete_actions:
        twin = job.env.replace("-v", "Continuous-v")
        raise InputError(
            f"{job.algo.upper()} needs continuous actions, and {job.env}'s are Discrete. Use "
            f"--algo ppo{f', or {twin}' if twin in gym.registry else ''}."
        )
    if job.physics != "auto":
        make_env(recipe, 1, physics=job.physics).close()
    device = resolve_device(job.device)
    sizes = flatdim(env.observation_space), flatdim(env.action_space)
    transition_bytes = 4 * (2 * sizes[0] + sizes[1] + 2)
    if device == "cpu":
        _check_memory(transition_bytes, model_for(job.algo).parse(job.hyperparams))
    return Findings(device, _traits(env, sizes, job), transition_bytes)


def _check_memory(transition_bytes: int, hyperparams: Hyperparams) -> None:
    needed, present = transition_bytes * hyperparams.kept_transitions, machine.total_memory()
    if needed > present:
        setting = "buffer_size" if "buffer_size" in hyperparams.flat() else "num_steps_per_env"
        raise InputError(
            f"Keeping {hyperparams.kept_transitions:,} transitions takes {needed / 1e9:,.1f} GB, "
            f"and this machine has {present / 1e9:,.1f} GB. Lower {setting}."
        )


def _traits(env: gym.Env[Any, Any], sizes: tuple[int, int], job: Job) -> dict[str, str]:
    traits = {"spaces of": "{} observed values and {} actions".format(*sizes)}
    if type(env.unwrapped).__module__.startswith("gymnasium.envs.box2d"):
        traits["Box2D"] = sys.modules["Box2D"].__version__
    if job.physics == "envpool":
        traits["envpool"] = sys.modules["envpool"].__version__
    return traits


def resolve_device(name: str) -> str:
    """`auto` is the CPU: these updates are too small to pay for a GPU's kernel launches."""
    device = name.lower()
    if device in ("auto", "cpu"):
        return "cpu"
    if not (match := re.fullmatch(r"cuda(?::([0-9]+))?", device)):
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")

    import torch  # seconds that a CPU study need not wait for here

    index, count = int(match[1] or 0), torch.cuda.device_count()
    if count == 0:
        cause = "no GPU is visible" if torch.version.cuda else "this build of torch has no CUDA"
        raise InputError(f"Cannot use the device {name}: {cause}. Use --device cpu.")
    if index >= count:
        raise InputError(f"There is no {name}: the last visible GPU is cuda:{count - 1}.")
    return f"cuda:{index}"
