"""Gymnasium's locomotion tasks, as functions of the state of all environments at once.

A task holds no state and never branches on a value. It uses only operations that NumPy and torch
spell alike, through the namespace `xp`, so the same code runs on either's arrays. Shapes lead with
N, the number of environments.
"""

import inspect
from collections.abc import Mapping
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from tuner.envs.recipe import plain_module

type Array = Any
type State = Mapping[str, Array]
"""`MjData` fields by name, each (N, ...)."""


class Task:
    """Move along x, cheaply. Subclasses say what else is seen, earned and fatal."""

    position_coordinates: ClassVar[int] = 1
    """How many leading entries of qpos are the position that observations may exclude."""
    gaussian_reset_velocity: ClassVar[bool] = False
    can_streamline: ClassVar[bool] = True

    def __init__(self, env: Any, version: int, args: SimpleNamespace, xp: ModuleType) -> None:
        """`env` is Gymnasium's, unwrapped, and `args` are its constructor's arguments."""
        self.xp, self.version, self.args = xp, version, args
        self.fields = ["qpos", "qvel"]
        self._dt = env.dt
        self._rest_qpos = xp.asarray(env.init_qpos)
        self._forward_weight = getattr(args, "forward_reward_weight", 1.0)
        excluded = args.exclude_current_positions_from_observation
        self._first_observed = self.position_coordinates if excluded else 0

    def initial_state(self, random: Any, count: int, nv: int) -> tuple[Array, Array]:
        """qpos and qvel for `count` new episodes. `random` draws like a NumPy generator."""
        scale = self.args.reset_noise_scale
        qpos = self._rest_qpos + random.uniform(-scale, scale, (count, len(self._rest_qpos)))
        if self.gaussian_reset_velocity:
            return qpos, scale * random.standard_normal((count, nv))
        return qpos, random.uniform(-scale, scale, (count, nv))

    def observation(self, state: State) -> Array:
        """(N, observation_size), sharing no memory with the state."""
        qpos = state["qpos"]
        parts = [part.reshape(len(qpos), -1) for part in self.sensed(state)]
        return self.xp.concat([qpos[:, self._first_observed :], *parts], axis=1)

    def sensed(self, state: State) -> list[Array]:
        """What follows the joint positions in an observation."""
        return [state["qvel"]]

    def position(self, state: State) -> Array:
        """(N,). The x coordinate whose progress is rewarded."""
        return state["qpos"][:, 0]

    def outcome(self, state: State, action: Array, distance: Array) -> tuple[Array, Array]:
        """Reward and termination, (N,) each, of a step that moved `distance` to reach `state`."""
        return self.running_reward(action, distance), self.xp.zeros_like(distance, dtype=bool)

    def running_reward(self, action: Array, distance: Array) -> Array:
        effort = (action * action).sum(1)
        return self._forward_weight * (distance / self._dt) - self.args.ctrl_cost_weight * effort


class HalfCheetah(Task):
    gaussian_reset_velocity = True


class Swimmer(Task):
    position_coordinates = 2


class UprightTask(Task):
    """A task that also pays for staying healthy, and may end with a fall."""

    def healthy(self, state: State) -> Array:
        raise NotImplementedError

    def contact_cost(self, state: State) -> Array:
        return 0.0

    def outcome(self, state: State, action: Array, distance: Array) -> tuple[Array, Array]:
        healthy, falls_end = self.healthy(state), bool(self.args.terminate_when_unhealthy)
        # v4 pays the bonus for the step that falls, too.
        paid = True if self.version == 4 and falls_end else healthy
        bonus = paid * self.args.healthy_reward - self.contact_cost(state)
        return self.running_reward(action, distance) + bonus, ~healthy & falls_end


class Walker2d(UprightTask):
    def sensed(self, state: State) -> list[Array]:
        return [state["qvel"].clip(-10.0, 10.0)]

    def healthy(self, state: State) -> Array:
        height, angle = state["qpos"][:, 1], state["qpos"][:, 2]
        return _inside(height, self.args.healthy_z_range) & _inside(
            angle, self.args.healthy_angle_range
        )


class Hopper(Walker2d):
    def healthy(self, state: State) -> Array:
        joints = self.xp.concat([state["qpos"][:, 2:], state["qvel"]], axis=1)
        return super().healthy(state) & _inside(joints, self.args.healthy_state_range).all(1)


class Ant(UprightTask):
    position_coordinates = 2
    gaussian_reset_velocity = True

    def __init__(self, env: Any, version: int, args: SimpleNamespace, xp: ModuleType) -> None:
        super().__init__(env, version, args, xp)
        self._body = env.model.body(getattr(args, "main_body", "torso")).id
        self._pays_for_contact = version == 5 or args.use_contact_forces
        self.fields += ["xpos", "cfrc_ext"] if self._pays_for_contact else ["xpos"]

    def sensed(self, state: State) -> list[Array]:
        if self.version == 4 and self.args.use_contact_forces:
            return [state["qvel"], self._contact_forces(state)]
        if self.version == 5 and self.args.include_cfrc_ext_in_observation:
            return [state["qvel"], self._contact_forces(state)[:, 1:]]
        return [state["qvel"]]

    def position(self, state: State) -> Array:
        return state["xpos"][:, self._body, 0]

    def healthy(self, state: State) -> Array:
        low, high = self.args.healthy_z_range
        height = state["qpos"][:, 2]
        finite = self.xp.isfinite(state["qpos"]).all(1) & self.xp.isfinite(state["qvel"]).all(1)
        return finite & (low <= height) & (height <= high)

    def contact_cost(self, state: State) -> Array:
        if not self._pays_for_contact:
            return 0.0
        return self.args.contact_cost_weight * (self._contact_forces(state) ** 2).sum((1, 2))

    def _contact_forces(self, state: State) -> Array:
        return state["cfrc_ext"].clip(*self.args.contact_force_range)


class Humanoid(UprightTask):
    position_coordinates = 2
    can_streamline = False  # its solver's result depends on islands and on the order of contacts

    # The observed fields, with how many leading rows v5 drops from each for being always zero.
    _SENSED: ClassVar = {"cinert": 1, "cvel": 1, "qfrc_actuator": 6, "cfrc_ext": 1}

    def __init__(self, env: Any, version: int, args: SimpleNamespace, xp: ModuleType) -> None:
        super().__init__(env, version, args, xp)
        self.fields += ["xipos", *self._SENSED]
        self._mass_share = xp.asarray(env.model.body_mass / env.model.body_mass.sum())

    def sensed(self, state: State) -> list[Array]:
        return [state["qvel"]] + [
            state[field][:, dropped if self.version == 5 else 0 :]
            for field, dropped in self._SENSED.items()
            if getattr(self.args, f"include_{field}_in_observation", True)
        ]

    def position(self, state: State) -> Array:
        return (state["xipos"][:, :, 0] * self._mass_share).sum(1)

    def healthy(self, state: State) -> Array:
        return _inside(state["qpos"][:, 2], self.args.healthy_z_range)

    def contact_cost(self, state: State) -> Array:
        if self.version == 4:
            return 0.0
        cost = self.args.contact_cost_weight * (state["cfrc_ext"] ** 2).sum((1, 2))
        return cost.clip(*self.args.contact_cost_range)


def _inside(values: Array, bounds: tuple[float, float]) -> Array:
    return (bounds[0] < values) & (values < bounds[1])


_TASKS = {
    f"gymnasium.envs.mujoco.{module}_v{version}": (task, version)
    for module, task in [
        ("ant", Ant),
        ("half_cheetah", HalfCheetah),
        ("hopper", Hopper),
        ("humanoid", Humanoid),
        ("swimmer", Swimmer),
        ("walker2d", Walker2d),
    ]
    for version in (4, 5)
}


def task_for(env: gym.Env[Any, Any], xp: ModuleType = np) -> Task | None:
    """Our version of a Gymnasium environment, or None if it has anything that we do not cover."""
    kind, spec = type(env.unwrapped), env.spec
    if spec is None or plain_module(env) not in _TASKS:
        return None
    defaults = {
        name: parameter.default
        for name, parameter in inspect.signature(kind).parameters.items()
        if parameter.default is not parameter.empty
    }
    # Another model might need what streamlining takes away.
    if not spec.kwargs.keys() <= defaults.keys() - {"xml_file"}:
        return None
    task, version = _TASKS[kind.__module__]
    return task(env.unwrapped, version, SimpleNamespace(**defaults | spec.kwargs), xp)
