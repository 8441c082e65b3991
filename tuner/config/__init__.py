"""Typed hyperparameters: one validated model per algorithm."""

from tuner.config.base import Hyperparams
from tuner.config.erl import ERLHyperparams
from tuner.config.gail import GAILHyperparams
from tuner.config.ppo import PPOHyperparams
from tuner.config.sac import SACHyperparams
from tuner.config.trex import TREXHyperparams, TREXPPOHyperparams
from tuner.errors import one_of

__all__ = [
    "MODELS",
    "Hyperparams",
    "PPOHyperparams",
    "SACHyperparams",
    "learner_of",
    "model_for",
    "title_of",
]

MODELS: dict[str, type[Hyperparams]] = {
    "ppo": PPOHyperparams,
    "sac": SACHyperparams,
    "gail": GAILHyperparams,
    "trex": TREXHyperparams,
    "trex_ppo": TREXPPOHyperparams,
    "erl": ERLHyperparams,
}


def model_for(algo: str) -> type[Hyperparams]:
    return MODELS[one_of("algorithm", algo, MODELS)]


def title_of(algo: str) -> str:
    """As a sentence names it."""
    return {"trex": "T-REX", "trex_ppo": "T-REX with PPO"}.get(algo, algo.upper())


def learner_of(hyperparams: Hyperparams) -> Hyperparams:
    """Those of the PPO or SAC within, to learn by itself from the environment's rewards."""
    return MODELS[hyperparams.learner].from_flat(hyperparams.learner_values())
