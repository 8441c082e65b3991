"""Typed hyperparameters: one validated model per algorithm."""

from tuner.config.base import Hyperparams
from tuner.config.ppo import PPOHyperparams
from tuner.config.sac import SACHyperparams
from tuner.errors import InputError, did_you_mean

__all__ = ["MODELS", "Hyperparams", "PPOHyperparams", "SACHyperparams", "model_for"]

MODELS: dict[str, type[Hyperparams]] = {"ppo": PPOHyperparams, "sac": SACHyperparams}


def model_for(algo: str) -> type[Hyperparams]:
    if algo not in MODELS:
        raise InputError(f"Unknown algorithm {algo!r}. {did_you_mean(algo, MODELS)}")
    return MODELS[algo]
