"""BipedalWalker with all but Box2D's own step done for every environment at once.

Gymnasium still builds each episode's terrain and body, so a seed gives the episodes that it gives
there.
"""

import math
from typing import Any

import numpy as np
from gymnasium.envs.box2d import bipedal_walker as stock
from numpy.typing import NDArray

from tuner.envs.recipe import Recipe
from tuner.envs.stock import Outcome, StockEnv

_JOINT_SPEEDS = np.array([stock.SPEED_HIP, stock.SPEED_KNEE] * 2)
_ANGLE, _X, _Y, _FALLEN = 0, 14, 15, 16
"""Columns of `_state`. Those before `_X` are observed, once scaled and shifted."""
_SCALES = np.array(
    [1, 2 / stock.FPS]
    + [0.3 * pixels / stock.SCALE / stock.FPS for pixels in (stock.VIEWPORT_W, stock.VIEWPORT_H)]
    + [1, 1 / stock.SPEED_HIP, 1, 1 / stock.SPEED_KNEE, 1] * 2
)
_SHIFTS = np.array([0, 0, 0, 0] + [0, 0, 1, 0, 0] * 2)
_FINISH = (stock.TERRAIN_LENGTH - stock.TERRAIN_GRASS) * stock.TERRAIN_STEP

_RAY_ANGLES = 0.15 * np.arange(10)[:, None]
_RAY_X, _RAY_Y = stock.LIDAR_RANGE * np.sin(_RAY_ANGLES), -stock.LIDAR_RANGE * np.cos(_RAY_ANGLES)
_IN_REACH = np.arange(math.ceil(stock.LIDAR_RANGE / stock.TERRAIN_STEP) + 2)
"""The corners of the ground that a ray can get to, counted from the last one behind the hull."""


class WalkerEnv(StockEnv):
    def __init__(self, recipe: Recipe, count: int) -> None:
        super().__init__(recipe, count)
        self._walkers: list[Any] = [env.unwrapped for env in self._envs]
        spec = self._envs[0].spec
        self._time_limit = (spec and spec.max_episode_steps) or math.inf
        self._elapsed, self._progress = np.zeros(count, int), np.zeros(count)
        self._ground = np.zeros((count, stock.TERRAIN_LENGTH))

    def _begin(self, index: int, seed: int | None = None) -> Any:
        observation, walker = super()._begin(index, seed), self._walkers[index]
        self._elapsed[index], self._progress[index] = 0, walker.prev_shaping
        self._ground[index] = walker.terrain_y
        return observation

    def _advance(self, actions: NDArray[Any]) -> Outcome:
        torques = stock.MOTORS_TORQUE * np.minimum(np.abs(actions), 1)
        speeds = _JOINT_SPEEDS * np.sign(actions)
        state = np.array(list(map(_state, self._walkers, speeds.tolist(), torques.tolist())))
        x, y = state[:, _X], state[:, _Y]
        observation = np.hstack([state[:, :_X] * _SCALES + _SHIFTS, _lidar(self._ground, x, y)])

        progress = 130 * x / stock.SCALE - 5 * np.abs(state[:, _ANGLE])
        reward, self._progress = progress - self._progress - 0.00035 * torques.sum(1), progress
        failed = (state[:, _FALLEN] > 0) | (x < 0)
        reward[failed] = -100
        self._elapsed += 1
        return observation, reward, failed | (x > _FINISH), self._elapsed >= self._time_limit


def _state(walker: Any, speeds: list[float], torques: list[float]) -> list[float]:
    """After one step of Box2D with the motors set so."""
    for joint, speed, torque in zip(walker.joints, speeds, torques, strict=True):
        joint.motorSpeed, joint.maxMotorTorque = speed, torque
    walker.world.Step(1 / stock.FPS, 180, 60)

    hull, joints = walker.hull, walker.joints
    position, velocity = hull.position, hull.linearVelocity
    state = [hull.angle, hull.angularVelocity, velocity.x, velocity.y]
    for hip, knee, shin in zip(joints[::2], joints[1::2], walker.legs[1::2], strict=True):
        state += hip.angle, hip.speed, knee.angle, knee.speed, shin.ground_contact
    return [*state, position.x, position.y, walker.game_over]


def _lidar(ground: NDArray[Any], x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """The share of each ray from (x, y) that comes before the ground, (N, rays)."""
    first = np.clip(x // stock.TERRAIN_STEP, 0, stock.TERRAIN_LENGTH - 1).astype(int)
    corners = np.minimum(first[:, None] + _IN_REACH, stock.TERRAIN_LENGTH - 1)
    ahead = (corners * stock.TERRAIN_STEP - x[:, None])[:, None]
    above = (np.take_along_axis(ground, corners, 1) - y[:, None])[:, None]

    # A ray's line crosses the ground between two corners that lie on different sides of it.
    side = ahead * _RAY_Y - above * _RAY_X
    turn = side[..., 1:] - side[..., :-1]
    crosses = (side[..., 1:] * side[..., :-1] <= 0) & (turn != 0)
    area = ahead[..., 1:] * above[..., :-1] - above[..., 1:] * ahead[..., :-1]
    shares = np.divide(area, turn, out=np.ones_like(turn), where=crosses)
    return np.asarray(shares.min(-1, initial=1, where=shares >= 0))
