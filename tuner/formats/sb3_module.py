"""Stable-Baselines3's arguments as a Python module."""

from typing import Any

from tuner.config import model_for
from tuner.errors import one_of
from tuner.formats import sb3
from tuner.formats.evaluator import as_data
from tuner.formats.python import Code, literal
from tuner.formats.settings import Imported, Settings, converted
from tuner.formats.targets import Exported, Target

_VARIABLES = ("n_timesteps", "n_envs", "env_kwargs", "wrappers", "normalize")
_HEAD = '''"""Stable-Baselines3 arguments, exported by tuner.

env = make_vec_env(env_id, n_envs, env_kwargs=env_kwargs)
if normalize:
    env = VecNormalize(env, **normalize)
{0}(env=env, **model_kwargs).learn(n_timesteps)
"""

from stable_baselines3.common.utils import LinearSchedule
from torch import nn

'''

TARGET = Target(
    sb3.NAME,
    sb3.to_entry,
    lambda algo, entry: sb3.from_entry(algo, Settings(entry)),
    sb3.DIFFERENCES,
)


def to_sb3(document: dict[str, Any]) -> Exported:
    algo, (entry, notes) = model_for(document["algo"]).learner, TARGET.export(document)
    if entry["wrappers"]:
        notes.append("The wrappers are text. Apply them with make_vec_env's wrapper_class.")
    if entry["normalize"]:
        entry["normalize"]["gamma"] = entry["gamma"]
    if isinstance(rate := entry["learning_rate"], str):
        entry["learning_rate"] = Code(f"LinearSchedule({rate.removeprefix('lin_')}, 0.0, 1.0)")
    entry["policy_kwargs"]["activation_fn"] = Code(entry["policy_kwargs"]["activation_fn"])
    variables = {"algo": algo, "env_id": document["env"]} | {k: entry.pop(k) for k in _VARIABLES}
    lines = [
        f"{name} = {literal(v)}\n" for name, v in (variables | {"model_kwargs": entry}).items()
    ]
    return Exported.with_comments(_HEAD.format(algo.upper()) + "".join(lines), notes)


def from_sb3(variables: dict[str, Any]) -> Imported:
    entry = {name: as_data(variables[name]) for name in _VARIABLES if name in variables}
    entry |= converted("model_kwargs", as_data(variables["model_kwargs"]), dict)
    return sb3.from_entry(
        one_of("algorithm", as_data(variables.get("algo")), sb3.DIFFERENCES), Settings(entry)
    )
