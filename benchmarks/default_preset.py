"""A default preset's return and time, beside the time of what users would otherwise run."""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import NamedTuple

from harness import extrapolated, print_machine, print_table, train, zoo


class Comparison(NamedTuple):
    envs: list[str]
    seeds: int
    steps: int
    rival: str
    command: Callable[[str], list[str]]
    """For an environment. The steps go last."""
    short_runs: tuple[int, int]


SB3 = """
import sys
from stable_baselines3 import SAC
SAC("MlpPolicy", sys.argv[1], seed=0, device="cpu").learn(int(sys.argv[2]))
"""
MUJOCO = ["Hopper-v4", "HalfCheetah-v4"]
COMPARISONS = {
    "ppo": Comparison(MUJOCO, 5, 1_000_000, "RL Zoo's preset", partial(zoo, "ppo"), (2048, 32_768)),
    "sac": Comparison(
        [*MUJOCO, "BipedalWalker-v3"],
        3,
        300_000,
        "Stable-Baselines3's defaults",
        lambda env: ["-c", SB3, env],
        (200, 1700),
    ),
}


def compare(algo: str, env: str) -> list[str]:
    comparison = COMPARISONS[algo]
    runs = [
        train(algo, env, seed, f"--steps={comparison.steps}") for seed in range(comparison.seeds)
    ]
    returns, seconds = zip(*runs, strict=True)
    slowest = max(seconds)
    rival = extrapolated(comparison.command(env), comparison.short_runs, comparison.steps, cores=1)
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
