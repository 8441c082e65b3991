"""Tuned hyperparameters, frozen.

    from presets import ppo_hyperparams
    ppo_hyperparams["Hopper-v4"]["agent_kwargs"]["learning_rate"]

Your own exports are laid over the shipped presets, and `provenance["ppo"]["Hopper-v4"]` says where
one came from. Both are read from disk whenever they are taken from this module, so an import that
follows a study in the same program sees the study's result.
"""

from presets.files import PresetError, documents
from presets.frozen import FrozenDict, freeze

__all__ = [
    "PresetError",
    "erl_hyperparams",
    "gail_hyperparams",
    "ppo_hyperparams",
    "provenance",
    "sac_hyperparams",
    "trex_hyperparams",
    "trex_ppo_hyperparams",
]

_ALGORITHMS = ("ppo", "sac", "gail", "trex", "trex_ppo", "erl")

ppo_hyperparams: FrozenDict
sac_hyperparams: FrozenDict
gail_hyperparams: FrozenDict
trex_hyperparams: FrozenDict
trex_ppo_hyperparams: FrozenDict
erl_hyperparams: FrozenDict
provenance: FrozenDict


def __getattr__(name: str) -> object:
    if name == "provenance":
        return freeze({algo: _column(algo, "provenance") for algo in _ALGORITHMS})
    for algo in _ALGORITHMS:
        if name == f"{algo}_hyperparams":
            return freeze(_column(algo, "hyperparams"))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _column(algo: str, field: str) -> dict[str, object]:
    return {key: document[field] for key, document in documents(algo).items()}
