"""A preset found with `--for sb3`, trained by tuner and by Stable-Baselines3 on the same seeds."""

import argparse
import json
import runpy
import sys
import tempfile
from pathlib import Path

from harness import print_machine, print_table, python, side_by_side, untuned

from tuner.study.verdict import spread


def train_in_sb3(module: str, seed: int) -> float:
    """As the export's docstring says. The return is of ten deterministic episodes, as ours is."""
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    export = argparse.Namespace(**runpy.run_path(module))
    env = make_vec_env(export.env_id, export.n_envs, env_kwargs=export.env_kwargs)
    if export.normalize:
        env = VecNormalize(env, **export.normalize)
    model = getattr(sb3, export.algo.upper())(
        env=env, seed=seed, device="cpu", **export.model_kwargs
    )
    model.learn(export.n_timesteps)
    env.training = False
    return float(evaluate_policy(model, env, 10)[0])  # the monitors' returns, which are raw


def compare(flags: list[str]) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as name:
        here = {"cores": None, "folder": Path(name)}
        command = ["-m", "tuner", "run", "--for=sb3", "--preset", untuned("ppo"), "--json"]
        status = json.loads(python(*command, *flags, **here)[0])
        python("-m", "tuner", "export", "--format=sb3", "--out=winner.py", **here)
        script = [Path(__file__).resolve(), "winner.py"]
        theirs = side_by_side(lambda s: float(python(*script, s, **here)[0]), status["test_seeds"])
    return [
        ["the baseline, in tuner", *spread(status["baseline"]["test_returns"], 0)],
        ["the winner, in tuner", *spread(status["winner"]["test_returns"], 0)],
        ["the winner, in Stable-Baselines3", *spread(theirs, 0)],
    ]


if __name__ == "__main__" and sys.argv[1:2] == ["winner.py"]:
    print(train_in_sb3(sys.argv[1], int(sys.argv[2])))
elif __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="HalfCheetah-v4")
    parser.add_argument("--trials", default="40")
    parser.add_argument("--steps", default="300000")
    options = vars(parser.parse_args())
    print_machine("stable-baselines3")
    print_table(["", "mean ± sd", "by seed"], compare([f"--{k}={v}" for k, v in options.items()]))
