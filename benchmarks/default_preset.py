"""The default preset's return and time at 1M steps, beside the time of RL Zoo's tuned preset."""

import json
from pathlib import Path
from statistics import fmean

from harness import print_machine, print_table, python

import presets

ENVS = ("Hopper-v4", "HalfCheetah-v4")
SEEDS = range(5)
STEPS = 1_000_000
ZOO_SHORT, ZOO_LONG = 2048, 32_768


def zoo_seconds(env: str) -> float:
    """Extrapolated from the difference between two short runs, so start-up is not counted."""
    command = ["-m", "rl_zoo3.train", "--algo", "ppo", "--env", env, "--device", "cpu"]
    command += ["--eval-freq", "-1", "--verbose", "0", "--seed", "0", "--n-timesteps"]
    short, long = (python(*command, steps, cores=1)[1] for steps in (ZOO_SHORT, ZOO_LONG))
    return (long - short) * STEPS / (ZOO_LONG - ZOO_SHORT)


def compare(env: str) -> list[str]:
    preset = Path(presets.__file__).parent / "ppo" / "default.json"
    command = ["-m", "tuner", "train", "--env", env, "--preset", preset, "--steps", STEPS, "--json"]
    runs = [python(*command, "--seed", seed, cores=1) for seed in SEEDS]
    returns = [json.loads(output)["return"] for output, _ in runs]
    slowest, zoo = max(seconds for _, seconds in runs), zoo_seconds(env)
    by_seed = "; ".join(f"{value:,.0f}" for value in returns)
    timing = [f"{slowest:.0f} s", f"{zoo:,.0f} s", f"{zoo / slowest:.1f}×"]
    return [env, f"{fmean(returns):,.0f}", by_seed, *timing]


if __name__ == "__main__":
    print_machine("rl_zoo3")
    headings = ["", "mean return", "by seed", "slowest run", "RL Zoo's preset", "ratio"]
    print_table(headings, map(compare, ENVS))
