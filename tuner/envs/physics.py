"""Physics back ends: many simulations of one MuJoCo model, seen as arrays."""

import copy
import ctypes
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import mujoco
import numpy as np
from mujoco.batch import Batch
from numpy.typing import NDArray

_SIMULATIONS_PER_THREAD = 4


class Physics(Protocol):
    state: dict[str, Any]
    """The requested `MjData` fields, each (N, ...), overwritten by every call."""

    def step(self, controls: NDArray[Any]) -> None:
        """Advance every simulation by one frame skip under `controls`, (N, nu)."""

    def reset(self, ids: Any, /, qpos: NDArray[Any], qvel: NDArray[Any]) -> None:
        """Restart the simulations `ids` (ascending) from the given states, one row each."""


def make_physics(
    model: Any, frame_skip: int, fields: Collection[str], count: int, threads: int
) -> Physics:
    if "cfrc_ext" in fields:
        return LoopPhysics(model, frame_skip, fields, count)
    return BatchPhysics(model, frame_skip, fields, count, threads)


class BatchPhysics:
    """All simulations in one native call."""

    def __init__(
        self, model: Any, frame_skip: int, fields: Collection[str], count: int, threads: int
    ) -> None:
        threads = max(1, min(threads, count // _SIMULATIONS_PER_THREAD))
        self._batch = Batch(model, count, threads)
        self._frame_skip = frame_skip
        self._controls = self._batch.bind("ctrl")
        self.state = {field: self._batch.bind(field) for field in fields}

    def step(self, controls: NDArray[Any]) -> None:
        self._controls[:] = controls
        self._batch.step(nstep=self._frame_skip)

    def reset(self, ids: NDArray[np.intp], qpos: NDArray[Any], qvel: NDArray[Any]) -> None:
        self._batch.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.state["qpos"][ids] = qpos
        self.state["qvel"][ids] = qvel
        self._batch.forward(ids)


class LoopPhysics:
    """One `MjData` per simulation, for tasks that read contact forces.

    Gymnasium's contact forces come from calling `mj_rnePostConstraint` after the step. A batch
    cannot make that call, and a force sensor gives other values.
    """

    def __init__(self, model: Any, frame_skip: int, fields: Collection[str], count: int) -> None:
        self._model = model
        self._frame_skip = frame_skip
        self._simulations = [mujoco.MjData(model) for _ in range(count)]
        self.state = {
            field: np.zeros((count, *getattr(self._simulations[0], field).shape))
            for field in fields
        }
        # Looking a field up costs more than copying it, so the pairs of views are made once.
        self._copies = [
            [(rows[index], getattr(data, field)) for field, rows in self.state.items()]
            for index, data in enumerate(self._simulations)
        ]

    def step(self, controls: NDArray[Any]) -> None:
        for index, data in enumerate(self._simulations):
            data.ctrl = controls[index]
            mujoco.mj_step(self._model, data, self._frame_skip)
            mujoco.mj_rnePostConstraint(self._model, data)
            self._publish(index)

    def reset(self, ids: NDArray[np.intp], qpos: NDArray[Any], qvel: NDArray[Any]) -> None:
        for index, positions, velocities in zip(ids, qpos, qvel, strict=True):
            data = self._simulations[index]
            mujoco.mj_resetData(self._model, data)
            data.qpos, data.qvel = positions, velocities
            mujoco.mj_forward(self._model, data)
            self._publish(index)

    def _publish(self, index: int) -> None:
        for row, field in self._copies[index]:
            row[...] = field


@contextmanager
def lean_mujoco() -> Iterator[None]:
    """Switch off MuJoCo's profiling clock and its logs, for the whole process, for a while.

    The Python bindings install a timer that the engine reads around every stage of a step, which
    is 30% of Hopper's physics. `set_mjcb_time(None)` only installs it again, so we clear the C
    global. The logs would leave MUJOCO_LOG.TXT in the user's folder, and repeat a deprecation
    notice about Gymnasium's models for every environment made.
    """
    library = next(Path(mujoco.__file__).parent.glob("*mujoco.*"))
    timer = ctypes.c_void_p.in_dll(ctypes.CDLL(str(library)), "mjcb_time")
    old_timer, old_logs = timer.value, mujoco.MjLogConfig.get()
    logs = copy.copy(old_logs)
    logs.logto_console = logs.logto_file = False
    logs.set()
    timer.value = None
    try:
        yield
    finally:
        timer.value = old_timer
        old_logs.set()
