"""The default presets of GAIL, T-REX and ERL, each against what it should reach.

Every run is kept in --folder, so the same command resumes.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import torch
from harness import print_machine, print_table, python, side_by_side, untuned

from tuner import library
from tuner.algorithms.trex import RewardModel
from tuner.envs import Recipe, lean_mujoco, seals
from tuner.training import collecting, evaluation, saved, sources
from tuner.training.job import Job

SEEDS = range(3)
DEMONSTRATOR = 10
"""Added to a run's seed, it is that of the run that it learns from."""
EARLY, HALF = 200_000, 500_000
"""Steps of PPO. In the former, Ant and Hopper hardly improve, which leaves nothing to rank."""
WEAKEST_EXPERT = {"seals/Hopper-v1": 2500, "seals/HalfCheetah-v1": 4000}
OTHERS = ["Ant-v4", "Hopper-v4", "Walker2d-v4", "HalfCheetah-v4"]


def trained(algo: str, env: str, seed: int, *flags: str, name: str = "") -> dict[str, Any]:
    """What `tuner train --json` prints, and the policy's folder."""
    out = FOLDER / f"{name or algo}-{env.replace('/', '-')}-{seed}"
    if not (summary := out / "summary.json").exists():
        command = ["-m", "tuner", "train", "--env", env, "--preset", untuned(algo), "--seed", seed]
        summary.write_text(python(*command, *flags, "--out", out, "--json", cores=None)[0])
    return json.loads(summary.read_text()) | {"folder": str(out)}


def expert(env: str, seed: int) -> str:
    """A seals task's is trained with endings, and for twice as long if it is too weak."""
    stock, arguments = seals.with_endings(env)
    flags = [f"--env-arg={key}={value}" for key, value in arguments.items()]
    run = trained("ppo", stock, seed + DEMONSTRATOR, *flags, name="placed" * bool(flags))
    if env in WEAKEST_EXPERT and run["return"] < WEAKEST_EXPERT[env]:
        run = trained("ppo", stock, seed + DEMONSTRATOR, *flags, "--steps=2e6", name="longer")
    return run["folder"]


def early(env: str, seed: int, steps: int = EARLY) -> str:
    """The start of a run at a constant rate."""
    flags = f"--steps={steps}", "--set=schedule=fixed", "--checkpoints=20"
    return trained("ppo", env, seed + DEMONSTRATOR, *flags, name=f"early{steps}")["folder"]


def imitating(env: str, seed: int, setting: str = "") -> dict[str, Any]:
    flags = [f"--demos={expert(env, seed)}", *[f"--set={setting}"] * bool(setting)]
    return trained("gail", env, seed, *flags, name=f"gail{setting}")


def extrapolating(algo: str, env: str, seed: int, steps: int = EARLY) -> dict[str, Any]:
    return trained(algo, env, seed, f"--demos={early(env, seed, steps)}", name=f"{algo}{steps}")


def shown(values: Iterable[float], digits: int = 0) -> str:
    values = list(values)
    return f"{fmean(values):,.{digits}f} ({'; '.join(f'{v:,.{digits}f}' for v in values)})"


def gail() -> None:
    def row(env: str, setting: str = "") -> list[str]:
        runs = side_by_side(lambda seed: imitating(env, seed, setting), SEEDS)
        floor = evaluation.random_return(Job(env, "gail", runs[0]["hyperparams"], 0))
        experts = np.array([run["demos"]["mean_return"] for run in runs])
        ours = np.array([run["return"] for run in runs])
        share = (ours - floor) / (experts - floor)
        return [f"{env} {setting}", f"{floor:,.0f}", shown(experts), shown(ours), shown(share, 2)]

    rows = [*map(row, WEAKEST_EXPERT), row("seals/HalfCheetah-v1", "disc_input_noise=2.5")]
    print_table(["", "random", "expert", "GAIL", "share of the way"], rows)


def gail_speed() -> None:
    def row(env: str) -> list[str]:
        demos, preset = expert(env, 0), untuned("gail")

        def rate(*flags: str) -> float:
            command = ["-m", "tuner", "train", "--env", env, "--preset", preset, "--steps=200000"]
            run = json.loads(python(*command, *flags, "--json", cores=1)[0])
            return run["steps"] / run["training_seconds"]

        rates = [(rate(f"--demos={demos}"), rate("--algo=ppo")) for _ in range(3)]
        ours, plain = map(median, zip(*rates, strict=True))
        return [env, f"{ours:,.0f}", f"{plain:,.0f}", f"{ours / plain:.0%}"]

    print_table(["", "GAIL", "PPO", "ratio"], map(row, ["seals/Hopper-v1", "seals/HalfCheetah-v1"]))


def correlation(run: dict[str, Any]) -> float:
    """Of learned and true returns, over one episode of each policy of a whole other PPO run."""
    env, algo, seed = run["env"], run["algo"], run["seed"]
    config = library.given_preset(algo, run["hyperparams"], env).hyperparams
    source = sources.read_sources([early(env, seed)], algo, [env], config)[env]
    demos = collecting.collect((Job(env, algo, run["hyperparams"], seed), source)).demos
    model = RewardModel(config.agent_kwargs, seed, torch.device("cpu"), demos)
    model.fit()

    other = trained("ppo", env, seed + 2 * DEMONSTRATOR, "--checkpoints=40", name="whole")
    random, learned, true = np.random.default_rng(seed), [], []
    for folder in saved.checkpoints_in(Path(other["folder"])):
        [episode] = collecting.episodes_of(saved.load(folder)[0], Recipe(env), 1, 0.0, random)
        learned.append(float(model.rewards(torch.tensor(episode.observations).float()).sum()))
        true.append(episode.rewards.sum())
    return np.corrcoef(learned, true)[0, 1]


def trex() -> None:
    def row(algo: str) -> list[str]:
        runs = side_by_side(lambda seed: extrapolating(algo, "HalfCheetah-v4", seed), SEEDS)
        best = np.array([run["demos"]["best_return"] for run in runs])
        ours = np.array([run["return"] for run in runs])
        return [
            algo,
            shown(best),
            shown(ours),
            shown(ours / best, 2),
            shown(map(correlation, runs), 3),
        ]

    headings = ["", "best demonstration", "T-REX", "ratio", "correlation"]
    print_table(headings, map(row, ["trex", "trex_ppo"]))


def erl() -> None:
    steps = f"--steps={library.shipped_steps('erl', 'default')}"
    cases = [
        (algo, "Swimmer-v4", s, steps, "--set=gamma=0.99") for algo in ("sac", "erl") for s in SEEDS
    ]
    sac, ours = np.reshape(
        [r["return"] for r in side_by_side(lambda c: trained(*c), cases)], (2, -1)
    )
    row = ["Swimmer-v4", shown(sac), shown(ours), f"{ours.mean() / sac.mean():.2f}"]
    print_table(["", "SAC", "ERL", "ratio"], [row])


def others() -> None:
    def row(env: str) -> list[str]:
        imitated, ranked = imitating(env, 0), extrapolating("trex", env, 0, HALF)
        returns = [imitated["demos"]["mean_return"], imitated["return"]]
        returns += [
            ranked["demos"]["best_return"],
            ranked["return"],
            trained("erl", env, 0)["return"],
        ]
        return [env, *(f"{value:,.0f}" for value in returns)]

    headings = ["", "expert", "GAIL", "best demonstration", "T-REX", "ERL"]
    print_table(headings, side_by_side(row, OTHERS))


def studies() -> None:
    def row(algo: str, env: str, trials: int, steps: int, *flags: str) -> list[str]:
        (folder := FOLDER / f"study-{algo}").mkdir(parents=True, exist_ok=True)
        command = ["-m", "tuner", "run", "--algo", algo, "--env", env, *flags, "--json"]
        output, _ = python(
            *command, "--trials", trials, "--steps", steps, cores=None, folder=folder
        )
        study = json.loads(output)
        returns = (shown(study[who]["test_returns"]) for who in ("baseline", "winner"))
        interval = "{:+,.0f} to {:+,.0f}".format(*study["interval"]) if study["interval"] else ""
        return [algo, env, f"{trials} × {steps:,}", *returns, interval]

    cases = [
        (
            "gail",
            "seals/HalfCheetah-v1",
            20,
            200_000,
            f"--demos={expert('seals/HalfCheetah-v1', 0)}",
        ),
        ("trex", "HalfCheetah-v4", 10, 30_000, f"--demos={early('HalfCheetah-v4', 0)}"),
        ("erl", "Swimmer-v4", 10, 100_000, "--set=gamma=0.99"),
    ]
    headings = ["", "environment", "trials × steps", "default", "winner", "95% interval"]
    print_table(headings, (row(*case) for case in cases))


PARTS = {part.__name__: part for part in (gail, gail_speed, trex, erl, others, studies)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    FOLDER = arguments.folder.absolute()
    torch.set_num_threads(1)
    print_machine()
    with lean_mujoco():
        for name in arguments.only:
            PARTS[name]()
