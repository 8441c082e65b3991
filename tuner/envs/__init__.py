"""Vector environments: MuJoCo stepped directly where we can, Gymnasium's own elsewhere."""

from tuner.envs.checks import check_env
from tuner.envs.direct import DirectEnv
from tuner.envs.physics import lean_mujoco
from tuner.envs.pooled import PooledEnv
from tuner.envs.recipe import Recipe
from tuner.envs.stock import StockEnv
from tuner.envs.tasks import task_for
from tuner.envs.vector import ActionSpace, Step, VectorEnv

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


def make_env(recipe: Recipe, count: int, *, threads: int = 1, physics: str = "auto") -> VectorEnv:
    """Under `auto`, the fastest vector environment that behaves exactly as `recipe.make()` does.

    `threads` is how many cores the physics may use. It never changes a result.
    """
    if physics == "envpool":
        return PooledEnv(recipe, count, threads)
    with recipe.make() as stock:
        if not recipe.wrappers and (task := task_for(stock)):
            return DirectEnv(stock, task, count, threads)
    return StockEnv(recipe, count)
