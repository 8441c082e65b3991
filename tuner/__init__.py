"""Hyperparameter search for reinforcement learning, proven on seeds that the search never saw."""

from tuner.api import evaluate, load_policy, train, tune
from tuner.errors import InputError, TrainingError

__all__ = ["InputError", "TrainingError", "evaluate", "load_policy", "train", "tune"]
