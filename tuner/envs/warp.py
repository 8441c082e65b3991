"""The directly stepped tasks on MuJoCo Warp. Its arrays are tensors, and stay on their device."""

import copy
import gc
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import mujoco
import mujoco_warp as mjw
import torch
import warp as wp
from torch import Tensor

from tuner.envs.direct import DirectEnv, model_of
from tuner.envs.recipe import Recipe
from tuner.envs.tasks import task_for
from tuner.envs.vector import Step
from tuner.errors import InputError, TrainingError

STEPS_BETWEEN_CHECKS = 64
"""Looking for an overflow makes the host wait for the device."""
_OVERFLOWS = int(
    mjw.OverflowType.ALL
    & ~(mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS | mjw.OverflowType.BADQACC)
)
"""MuJoCo too lets the solver stop at its limit, and a bad number shows in the observation."""


class WarpEnv(DirectEnv):
    """No step asks which episodes ended. All get a new start, and a mask picks who takes it."""

    def __init__(self, recipe: Recipe, count: int, device: str) -> None:
        self._device = torch.device(device)
        with recipe.make() as stock, self._device:
            if recipe.wrappers or not (task := task_for(stock, torch)):
                raise InputError(
                    "--physics warp is for Ant, HalfCheetah, Hopper, Swimmer and Walker2d in v4 "
                    "and v5, with their own models and no wrapper."
                )
            env: Any = stock.unwrapped
            if not task.can_streamline:
                solver = mujoco.mjtSolver(env.model.opt.solver).name.removeprefix("mjSOL_")
                raise InputError(
                    f"MuJoCo Warp cannot simulate {recipe.id}: it lacks the {solver} solver, and "
                    "another would make it another environment. Leave out --physics warp."
                )
            self._warp = WarpPhysics(
                model_of(env, task), env.frame_skip, task.fields, count, device
            )
            super().__init__(stock, task, self._warp, count)
        self._steps = 0

    def step(self, actions: Any) -> Step:
        step, self._steps = super().step(actions), self._steps + 1
        if self._steps % STEPS_BETWEEN_CHECKS == 0:
            self._warp.check_buffers()
        return step

    def close(self) -> None:
        self._warp.check_buffers()

    def _generator(self, seed: int) -> "_Draws":
        return _Draws(torch.Generator(self._device).manual_seed(seed))

    def _restart(self, ended: Any) -> bool:
        self._warp.reset(ended, *self._initial_state(self.count))
        self._elapsed.masked_fill_(ended, 0)
        return True


class WarpPhysics:
    """A `Physics` whose `state` is views of Warp's own arrays, and whose `reset` takes a mask."""

    def __init__(
        self, model: Any, frame_skip: int, fields: Collection[str], count: int, device: str
    ) -> None:
        wp.config.log_level = wp.LOG_WARNING  # it announces every kernel that it loads
        wp.init()
        self._device = wp.device_from_torch(torch.device(device))
        model = copy.copy(model)  # Warp has no midphase, and refuses to switch it off
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        with wp.ScopedDevice(self._device):
            m, d = mjw.put_model(model), mjw.make_data(model, count, **buffer_sizes(model))
            m.opt.warn_overflow, m.opt.deterministic = 0, True
            mask = wp.zeros(count, dtype=wp.bool)

            def step() -> None:
                for _ in range(frame_skip):
                    mjw.step(m, d)
                if "cfrc_ext" in fields:
                    mjw.rne_postconstraint(m, d)

            self._step = self._repeatable(step)
            self._clear = self._repeatable(partial(mjw.reset_data, m, d, mask))
            self._place_bodies = self._repeatable(partial(mjw.kinematics, m, d))
            wp.synchronize_device()
        self._captured_arrays = m, d, mask
        self.state = {field: wp.to_torch(getattr(d, field)) for field in fields}
        self._controls, self._mask, self._overflow = map(wp.to_torch, (d.ctrl, mask, d.overflow))
        self._overflowed = torch.zeros_like(self._overflow)

    def step(self, controls: Any) -> None:
        self._controls.copy_(controls)
        self._step()
        self._overflowed |= self._overflow  # a reset clears Warp's own record

    def reset(self, mask: Any, qpos: Any, qvel: Any) -> None:
        """Restart where `mask` is true. `qpos` and `qvel` have a row for every simulation."""
        self._mask.copy_(mask)
        self._clear()
        for name, fresh in (("qpos", qpos), ("qvel", qvel)):
            self.state[name].copy_(fresh.where(mask[:, None], self.state[name]))
        if (places := self.state.get("xpos")) is not None:
            # A step leaves them a moment behind qpos, and Gymnasium's rewards count on that.
            behind = places.clone()
            self._place_bodies()
            places.copy_(places.where(mask[:, None, None], behind))
        if "cfrc_ext" in self.state:
            self.state["cfrc_ext"].masked_fill_(mask[:, None, None], 0)

    def check_buffers(self) -> None:
        if flags := int((self._overflowed & _OVERFLOWS).max()):
            raise TrainingError(
                f"MuJoCo Warp's contact buffers overflowed ({mjw.OverflowType(flags).name}), so "
                "its simulation was wrong. Leave out --physics warp."
            )

    def _repeatable(self, work: Callable[[], None]) -> Callable[[], None]:
        """On a GPU it becomes a graph, which runs in turn with torch's kernels."""
        if self._device.is_cpu:
            return partial(_on_cpu, work)
        work()  # compiles
        gc.disable()  # freeing an earlier run's arrays would spoil the capture
        try:
            with wp.ScopedCapture() as capture:
                work()
        finally:
            gc.enable()
        stream = wp.stream_from_torch(wp.device_to_torch(self._device))
        return partial(wp.capture_launch, capture.graph, stream)


def buffer_sizes(model: Any) -> dict[str, int]:
    """Room for every listed pair of geoms to touch at both ends, with every joint at its limit."""
    rows = sum(max(1, 2 * (dimensions - 1)) for dimensions in model.pair_dim.tolist())
    return {"nconmax": 2 * model.npair, "njmax": 2 * rows + int(model.jnt_limited.sum())}


def _on_cpu(work: Callable[[], None]) -> None:
    with wp.ScopedDevice("cpu"):
        work()


class _Draws:
    """As much of a NumPy generator as tasks use."""

    def __init__(self, generator: torch.Generator) -> None:
        self._source: dict[str, Any] = {"generator": generator, "device": generator.device}

    def uniform(self, low: float, high: float, shape: tuple[int, ...]) -> Tensor:
        return low + (high - low) * torch.rand(shape, **self._source)

    def standard_normal(self, shape: tuple[int, ...]) -> Tensor:
        return torch.randn(shape, **self._source)
