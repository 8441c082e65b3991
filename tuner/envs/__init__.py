"""Vector environments: MuJoCo stepped directly where we can, Gymnasium's own elsewhere."""

from collections.abc import Mapping
from typing import Any

from tuner.envs.direct import DirectEnv
from tuner.envs.physics import lean_mujoco
from tuner.envs.stock import StockEnv, check_env, make_stock
from tuner.envs.tasks import task_for
from tuner.envs.vector import ActionSpace, Step, VectorEnv

__all__ = ["ActionSpace", "Step", "StockEnv", "VectorEnv", "check_env", "lean_mujoco", "make_env"]


def make_env(
    env_id: str, gym_kwargs: Mapping[str, Any], count: int, *, threads: int = 1
) -> VectorEnv:
    """The fastest vector environment that behaves as `gymnasium.make(env_id, **gym_kwargs)`.

    `threads` is how many cores the physics may use. It never changes a result.
    """
    with make_stock(env_id, gym_kwargs) as stock:
        if task := task_for(stock):
            return DirectEnv(stock, task, count, threads)
    return StockEnv(env_id, gym_kwargs, count)
