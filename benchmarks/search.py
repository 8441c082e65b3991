"""The default search beside random search and plain TPE, on real PPO training. Resumable.

The rivals search for all of `--minutes`, and their highest score wins. tuner gets half as long for
a whole study. Every winner then trains on the same seeds, which no study has used. Results
are kept in `--results`, so remove that file to measure anew.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import fmean

from harness import print_machine, print_table, python, returns, untuned

from tuner.study.export import preset_document
from tuner.study.record import Record
from tuner.study.selection import best_trials
from tuner.study.storage import Storage

STUDIES, TEST_SEEDS, CORES = range(3), range(10), 2
RIVALS = {
    "random search": ["--sampler=random", "--pruner=none"],
    "TPE, median pruning": ["--sampler=tpe", "--pruner=median"],
}
METHODS = ["default preset", *RIVALS, "tuner, half the time", "tuner, 60 trials"]


def find_winner(folder: Path, env: str, method: str, seed: int, steps: int, seconds: int) -> Path:
    command = ["-m", "tuner", "run", "--env", env, "--steps", steps, "--seed", seed]
    command += ["--preset", untuned("ppo")]
    if method in RIVALS:
        python(
            *command, *RIVALS[method], "--trials=1000000", cores=CORES, folder=folder, stop=seconds
        )
    elif method == "tuner, half the time":
        limits = ["--trials=1000000", f"--timeout={seconds / 2}", "--test-seeds=1"]
        python(*command, *limits, cores=CORES, folder=folder)
    else:
        python(*command, "--trials=60", "--test-seeds=1", cores=CORES, folder=folder)
    with Storage(folder / "studies.db").open() as database:
        record = Record.find(database, None)
    trial = best_trials(record.trials, 1)[0].number if method in RIVALS else None
    (preset := folder / "winner.json").write_text(json.dumps(preset_document(record, trial)))
    return preset


def tested(env: str, method: str, seed: int, steps: int, seconds: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--steps={steps}"]
        if method != "default preset":
            flags.append(f"--preset={find_winner(Path(folder), env, method, seed, steps, seconds)}")
        return returns("ppo", env, TEST_SEEDS, *flags)


def cell(results: Path, env: str, method: str, steps: int, seconds: int) -> str:
    known = json.loads(results.read_text()) if results.exists() else {}
    means = []
    for seed in [0] if method == "default preset" else STUDIES:
        if (key := f"{env} | {method} | {steps} steps | {seconds} s | study {seed}") not in known:
            known[key] = tested(env, method, seed, steps, seconds)
            results.write_text(json.dumps(known, indent=1))
        means.append(fmean(known[key]))
    each = f" ({'; '.join(f'{mean:,.0f}' for mean in means)})" if len(means) > 1 else ""
    return f"{fmean(means):,.0f}{each}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", nargs="*", default=["Walker2d-v4", "Swimmer-v4"])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--minutes", type=int, default=6)
    parser.add_argument("--results", type=Path, default=Path("search-results.json"))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    args = parser.parse_args()
    print_machine("optuna")
    print_table(
        ["", *args.methods],
        (
            [
                env,
                *(cell(args.results, env, m, args.steps, 60 * args.minutes) for m in args.methods),
            ]
            for env in args.envs
        ),
    )
