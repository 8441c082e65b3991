"""A default preset's return and time, beside the time of what users would otherwise run."""

import argparse
from statistics import fmean
from typing import NamedTuple

from harness import print_machine, print_table, python, train


class Comparison(NamedTuple):
    envs: list[str]
    seeds: int
    steps: int
    rival: str
    command: list[str]
    """Takes the environment and the steps."""
    short_runs: tuple[int, int]


ZOO = """
import sys
from rl_zoo3.train import train
sys.argv[1:] = ["--env", sys.argv[1], "--n-timesteps", sys.argv[2], "--algo", "ppo"]
sys.argv += ["--device", "cpu", "--eval-freq", "-1", "--verbose", "0", "--seed", "0"]
train()
"""
SB3 = """
import sys
from stable_baselines3 import SAC
SAC("MlpPolicy", sys.argv[1], seed=0, device="cpu").learn(int(sys.argv[2]))
"""
MUJOCO = ["Hopper-v4", "HalfCheetah-v4"]
COMPARISONS = {
    "ppo": Comparison(MUJOCO, 5, 1_000_000, "RL Zoo's preset", ["-c", ZOO], (2048, 32_768)),
    "sac": Comparison(
        [*MUJOCO, "BipedalWalker-v3"],
        3,
        300_000,
        "Stable-Baselines3's defaults",
        ["-c", SB3],
        (200, 1700),
    ),
}


def rival_seconds(comparison: Comparison, env: str) -> float:
    """Extrapolated from the difference between two short runs, so start-up is not counted."""
    few, more = comparison.short_runs
    short, long = (python(*comparison.command, env, steps, cores=1)[1] for steps in (few, more))
    return (long - short) * comparison.steps / (more - few)


def compare(algo: str, env: str) -> list[str]:
    comparison = COMPARISONS[algo]
    runs = [
        train(algo, env, seed, f"--steps={comparison.steps}") for seed in range(comparison.seeds)
    ]
    returns, seconds = zip(*runs, strict=True)
    slowest, rival = max(seconds), rival_seconds(comparison, env)
    by_seed = "; ".join(f"{value:,.0f}" for value in returns)
    timing = [f"{slowest:.0f} s", f"{rival:,.0f} s", f"{rival / slowest:.1f}×"]
    return [env, f"{fmean(returns):,.0f}", by_seed, *timing]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algo", choices=COMPARISONS)
    algo = parser.parse_args().algo
    print_machine("rl_zoo3")
    headings = ["", "mean return", "by seed", "slowest run", COMPARISONS[algo].rival, "ratio"]
    print_table(headings, (compare(algo, env) for env in COMPARISONS[algo].envs))
