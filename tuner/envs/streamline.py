"""Gymnasium's models without the work that does not affect their trajectories."""

import warnings
from functools import cache
from itertools import combinations
from typing import Any

import mujoco
import numpy as np

_UNUSED_FEATURES = int(
    mujoco.mjtDisableBit.mjDSBL_ISLAND
    | mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    | mujoco.mjtDisableBit.mjDSBL_SENSOR
)


@cache
def streamlined(xml_path: str) -> Any:
    """The model with no cameras, lights or sensors, and with its possible contacts listed.

    A handful of geoms is quicker to test pair by pair than to sort into neighbours first. The pairs
    and their parameters are those that MuJoCo would derive, in its order, so that the five small
    models step the same to the bit. The parity tests hold each of them to that.
    """
    spec = mujoco.MjSpec.from_file(xml_path)
    model = _compile(spec)
    for geom in spec.geoms:
        geom.name, geom.contype, geom.conaffinity = str(geom.id), 0, 0
    for a, b in combinations(map(model.geom, range(model.ngeom)), 2):
        if _can_collide(model, a, b):
            spec.add_pair(
                geomname1=str(a.id),
                geomname2=str(b.id),
                condim=max(a.condim[0], b.condim[0]),
                friction=np.maximum(a.friction, b.friction)[[0, 0, 1, 2, 2]],
                solref=(a.solref + b.solref) / 2,
                solimp=(a.solimp + b.solimp) / 2,
                margin=a.margin[0] + b.margin[0],
                gap=a.gap[0] + b.gap[0],
            )
    for element in (*spec.cameras, *spec.lights):
        spec.delete(element)
    spec.option.disableflags |= _UNUSED_FEATURES
    return _compile(spec)


def _compile(spec: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about Gymnasium's XML, which is not the user's
        return spec.compile()


def _can_collide(model: Any, a: Any, b: Any) -> bool:
    """MuJoCo's filter: compatible masks, and on separate parts that share no joint."""
    first, second = parts = model.body_weldid[[a.bodyid[0], b.bodyid[0]]]
    first_parent, second_parent = model.body_weldid[model.body_parentid[parts]]
    jointed = first and second and (first == second_parent or second == first_parent)
    compatible = a.contype[0] & b.conaffinity[0] or b.contype[0] & a.conaffinity[0]
    return bool(compatible and first != second and not jointed)
