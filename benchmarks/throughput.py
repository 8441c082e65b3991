"""Environment steps per second, beside Stable-Baselines3 and SBX on the same settings."""

import argparse
from pathlib import Path
from statistics import median

from harness import print_machine, print_table, python
from workloads import ON_A_CPU, WORKLOADS

LIBRARIES = {"tuner": "tuner", "stable_baselines3": "Stable-Baselines3", "sbx": "SBX"}
SCRIPT = Path(__file__).resolve().with_name("libraries.py")
LONG_RUN = 100_000
"""Steps. Such a run averages over the machine's moods by itself, so it is made once."""


def measure(library: str, name: str, seed: int, cores: int) -> tuple[float, float]:
    """Steps per second, and simulation's share of the time."""
    output, whole = python(SCRIPT, library, name, seed, cores=cores)
    steps, training, simulation = map(float, output.split()[-3:])
    seconds = whole if WORKLOADS[name].whole else training
    return steps / seconds, simulation / seconds


def compare(name: str, cores: int, repeats: int) -> list[str]:
    work = WORKLOADS[name]
    # In turns, so that a slow spell of the machine hits all alike.
    turns = [
        [measure(library, name, seed, cores) for library in LIBRARIES]
        for seed in range(1 if work.steps > LONG_RUN else repeats)
    ]
    ours, *peers = (median(rate for rate, _ in runs) for runs in zip(*turns, strict=True))
    share, ratio = median(turn[0][1] for turn in turns), ours / max(peers)
    # With simulation as the only cost, the ratio would be ratio / share.
    floor = f"; {1 / share:.2f}× the floor" if ratio / share < 2 else ""
    rates = (f"{rate:,.0f}" for rate in (ours, *peers))
    return [name, work.describe(), *rates, f"{ratio:.2f}×", f"{share:.0%}{floor}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=ON_A_CPU)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print_machine("stable-baselines3", "sbx-rl")
    rows = (compare(name, args.cores, args.repeats) for name in args.workloads)
    print_table(["", "workload", *LIBRARIES.values(), "ratio", "simulation"], rows)
