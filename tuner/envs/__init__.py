"""Vector environments: simulators stepped directly where we can, Gymnasium's own elsewhere."""

from importlib.util import find_spec
from typing import Any

from tuner.envs.checks import check_env
from tuner.envs.direct import DirectEnv, model_of
from tuner.envs.physics import lean_mujoco, make_physics
from tuner.envs.pooled import PooledEnv
from tuner.envs.recipe import Recipe, plain_module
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
        env: Any = stock.unwrapped
        if not recipe.wrappers and (task := task_for(stock)):
            engine = make_physics(model_of(env, task), env.frame_skip, task.fields, count, threads)
            return DirectEnv(stock, task, engine, count)
        is_walker = plain_module(stock) == "gymnasium.envs.box2d.bipedal_walker"
    if is_walker and not (recipe.wrappers or env.hardcore or env.render_mode):
        from tuner.envs.walker import WalkerEnv  # Box2D may not be installed

        return WalkerEnv(recipe, count)
    return StockEnv(recipe, count)
