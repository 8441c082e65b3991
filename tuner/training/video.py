"""Filming an episode, with or without a display."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from ctypes.util import find_library
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import imageio.v2 as imageio
import numpy as np

from tuner.disk import check_writable, replacing, writing_to
from tuner.envs import Recipe
from tuner.envs.checks import MAX_EPISODE_STEPS
from tuner.errors import InputError
from tuner.networks.policy import Holding, Policy

SUFFIXES = (".mp4", ".mov", ".mkv")
MAX_FRAMES_A_SECOND = 30


def check_destination(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"A video's name must end in one of {', '.join(SUFFIXES)}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Add --force to overwrite it.")
    check_writable(path.parent)


def film(policy: Policy, recipe: Recipe, seed: int, path: Path) -> None:
    """One episode, at its true speed."""
    with recipe.make() as plain:
        if "rgb_array" not in plain.metadata.get("render_modes", []):
            raise InputError(f"{recipe.id} cannot be filmed: it has no render mode rgb_array.")
    recipe = replace(recipe, gym_kwargs={**recipe.gym_kwargs, "render_mode": "rgb_array"})
    with (
        _without_a_window(),
        closing(recipe.make()) as env,
        writing_to(path),
        replacing(path) as draft,
    ):
        (observation, _), act = env.reset(seed=seed), Holding(policy)
        rate, first = env.metadata.get("render_fps") or MAX_FRAMES_A_SECOND, _frame(env)
        stride = -(-rate // MAX_FRAMES_A_SECOND)
        with imageio.get_writer(draft, fps=rate / stride, macro_block_size=2) as video:
            video.append_data(first)
            for step in range(1, MAX_EPISODE_STEPS):
                observation, _, terminated, truncated, _ = env.step(act(observation))
                if step % stride == 0:
                    video.append_data(_frame(env))
                if terminated or truncated:
                    break


@contextmanager
def _without_a_window() -> Iterator[None]:
    """Left to themselves, MuJoCo and pygame ask for one even where there is no screen."""
    wanted = {"SDL_AUDIODRIVER": "dummy", "SDL_VIDEODRIVER": "dummy"}
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        wanted["MUJOCO_GL"] = "osmesa" if find_library("OSMesa") else "egl"
    before = dict(os.environ)
    os.environ.update(wanted | before)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]


def _frame(env: gym.Env[Any, Any]) -> Any:
    try:
        return np.asarray(env.render())
    except Exception as error:
        advice = ""
        if hasattr(env.unwrapped, "mujoco_renderer"):
            advice = " With no display, MuJoCo needs OSMesa or EGL: apt install libosmesa6"
        raise InputError(f"Cannot draw the environment: {error!s:.200}.{advice}") from None
