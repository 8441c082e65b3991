"""Finding out, before any work, whether a job can run here."""

import sys
from importlib.metadata import version
from typing import Any

import gymnasium as gym
from gymnasium.spaces import Discrete, flatdim

from tuner import machine
from tuner.config import MODELS, Hyperparams, model_for, title_of
from tuner.envs import Recipe, check_env, lean_mujoco, make_env
from tuner.errors import InputError, one_of
from tuner.training import devices
from tuner.training.job import Findings, Job

PHYSICS = ("auto", "envpool", "warp")


def recipe_for(job: Job) -> Recipe:
    settings = job.hyperparams["env_kwargs"]
    return Recipe(job.env, settings["gym_kwargs"], settings["wrappers"], job.get_spec)


def check_all(jobs: list[Job], report: object = None) -> list[Findings]:
    return [check(job) for job in jobs]


def check(job: Job) -> Findings:
    """Raise an `InputError` if the environment or device is unusable."""
    one_of("physics", job.physics, PHYSICS)
    recipe = recipe_for(job)
    with lean_mujoco():
        env = check_env(recipe)
    if isinstance(env.action_space, Discrete) and not model_for(job.algo).takes_discrete_actions:
        twin = job.env.replace("-v", "Continuous-v")
        on_ppo = f"{job.algo}_ppo" if f"{job.algo}_ppo" in MODELS else "ppo"
        raise InputError(
            f"{title_of(job.algo)} needs continuous actions, and {job.env}'s are Discrete. Use "
            f"--algo {on_ppo}{f', or {twin}' if twin in gym.registry else ''}."
        )
    hyperparams = model_for(job.algo).parse(job.hyperparams)
    sizes = flatdim(env.observation_space), flatdim(env.action_space)
    row, gpus = transition_bytes(*sizes), devices.gpus_for(job, hyperparams)
    device = devices.device_for(job, hyperparams, row)
    _check_memory(row, hyperparams, device, gpus.get(device) or machine.total_memory())
    if job.physics != "auto":  # Warp compiles now, and not in every worker at once
        with lean_mujoco():
            make_env(recipe, 1, physics=job.physics, device=device).close()
    needs_gpu = bool(gpus) and not devices.is_optional(job)
    return Findings(
        _traits(env, sizes, job), row, machine.free_memory(), [*gpus.values()], needs_gpu
    )


def transition_bytes(observation_size: int, action_size: int) -> int:
    return 4 * (2 * observation_size + action_size + 2)


def _check_memory(row: int, hyperparams: Hyperparams, device: str, present: int) -> None:
    if (needed := row * hyperparams.kept_transitions) > present:
        owner = "this machine" if device == "cpu" else device
        sizes = ("buffer_size", "gen_replay_buffer_capacity", "num_steps_per_env")
        setting = max(hyperparams.flat().keys() & sizes, key=hyperparams.flat().__getitem__)
        raise InputError(
            f"Keeping {hyperparams.kept_transitions:,} transitions takes {needed / 1e9:,.1f} GB, "
            f"and {owner} has {present / 1e9:,.1f} GB. Lower {setting}."
        )


def _traits(env: gym.Env[Any, Any], sizes: tuple[int, int], job: Job) -> dict[str, str]:
    traits = {"spaces of": "{} observed values and {} actions".format(*sizes)}
    if type(env.unwrapped).__module__.startswith("gymnasium.envs.box2d"):
        traits["Box2D"] = sys.modules["Box2D"].__version__
    if library := {"envpool": "envpool", "warp": "mujoco-warp"}.get(job.physics):
        traits[library] = version(library)
    return traits
