"""Vector environments: MuJoCo stepped directly where we can, Gymnasium's own elsewhere."""

from importlib.util import find_spec
from typing import Any

from tuner.envs.checks import check_env
from tuner.envs.direct import DirectEnv, model_of
from tuner.envs.physics import lean_mujoco, make_physics
from tuner.envs.pooled import PooledEnv
from tuner.envs.recipe import Recipe
from tuner.envs.stock import StockEnv
from tuner.envs.tasks import task_for
from tuner.envs.vector import ActionSpace, Step, VectorEnv
from tuner.errors import InputError

__all__ = [
    "ActionSpace",
    "Recipe",
    "Step",
    "StockEnv",
    "VectorEnv",
    "check_env",
    "lean_mujoco",
    "make_env",
]


def make_env(
    recipe: Recipe, count: int, *, threads: int = 1, physics: str = "auto", device: str = "cpu"
) -> VectorEnv:
    """Under `auto`, the fastest vector environment that behaves exactly as `recipe.make()` does.

    `threads` is how many cores the physics may use. It never changes a result. `device` is Warp's.
    """
    if physics == "envpool":
        return PooledEnv(recipe, count, threads)
    if physics == "warp":
        if not find_spec("mujoco_warp"):
            raise InputError("--physics warp needs MuJoCo Warp: pip install mujoco-warp")
        from tuner.envs.warp import WarpEnv

        return WarpEnv(recipe, count, device)
    with recipe.make() as stock:
        if not recipe.wrappers and (task := task_for(stock)):
            env: Any = stock.unwrapped
            engine = make_physics(model_of(env, task), env.frame_skip, task.fields, count, threads)
            return DirectEnv(stock, task, engine, count)
    return StockEnv(recipe, count)
