import json
import time
from pathlib import Path

import presets
from tuner.config import PPOHyperparams

DEFAULT = json.loads((Path(presets.__file__).parent / "ppo" / "default.json").read_text())
TASKS = ["Hopper", "HalfCheetah", "Walker2d", "Ant", "Swimmer", "Humanoid"]


def hyperparams(**changes):
    return PPOHyperparams.parse(DEFAULT["hyperparams"]).with_values(changes)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
