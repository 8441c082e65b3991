"""Typed hyperparameters: one validated model per algorithm."""

from tuner.config.base import Hyperparams
from tuner.config.ppo import PPOHyperparams
from tuner.config.sac import SACHyperparams
from tuner.errors import one_of

__all__ = ["MODELS", "Hyperparams", "PPOHyperparams", "SACHyperparams", "model_for"]

MODELS: dict[str, type[Hyperparams]] = {"ppo": PPOHyperparams, "sac": SACHyperparams}


def model_for(algo: str) -> type[Hyperparams]:
    return MODELS[one_of("algorithm", algo, MODELS)]
