"""The shipped presets' training time beside RL Zoo's, or their returns beside a file's presets."""

import argparse
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from typing import Any

from harness import extrapolated, print_machine, print_table, returns, spread, train, zoo
from ruamel.yaml import YAML

from presets.files import as_document, read_json, shipped_paths

SAC_SHORT_RUNS = 256, 2304
PPO_SHORT_STEPS = 2**15


def tuned(algo: str) -> dict[str, dict[str, Any]]:
    """The presets, by the environment that they were tuned on."""
    presets = {key: as_document(read_json(p), p) for key, p in shipped_paths(algo).items()}
    return {key: preset for key, preset in presets.items() if key == preset["env"]}


def zoo_seconds(algo: str, env: str, cores: int | None) -> float:
    """For the steps behind its published figure. SAC's warm-up is taken to cost nothing."""
    config = YAML(typ="safe").load(files("rl_zoo3") / "hyperparams" / f"{algo}.yml")[env]
    steps = config["n_timesteps"] - config.get("learning_starts", 0)
    if algo == "sac":
        command, short_runs = zoo(algo, env, "--hyperparams", "learning_starts:64"), SAC_SHORT_RUNS
    else:
        rollout = config.get("n_envs", 1) * config.get("n_steps", 2048)
        command, short_runs = zoo(algo, env), (rollout, rollout + max(rollout, PPO_SHORT_STEPS))
    return extrapolated(command, short_runs, steps, cores=cores)


def times(algo: str, env: str, preset: dict[str, Any]) -> list[str]:
    row, provenance = [algo.upper(), env], preset["provenance"]
    for cores in (1, None):
        seed, flag = provenance["test_seeds"][0], f"--preset={provenance['file']}"
        ours, theirs = train(algo, env, seed, flag, cores=cores)[1], zoo_seconds(algo, env, cores)
        row += [f"{ours:.0f} s", f"{theirs:,.0f} s", f"{theirs / ours:.1f}×"]
    return row


def beside(algo: str, env: str, preset: dict[str, Any], rival: Path) -> list[str]:
    """The rival trains on the preset's test seeds, for as many steps."""
    provenance = preset["provenance"]
    flags = f"--preset={rival.absolute()}", f"--steps={provenance['steps']}"
    theirs = returns(algo, env, provenance["test_seeds"], *flags)
    return [algo.upper(), env, f"{fmean(provenance['test_returns']):,.0f}", spread(theirs)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algo", choices=["ppo", "sac"])
    parser.add_argument("envs", nargs="*", help="All that have a preset, if none is given.")
    parser.add_argument("--beside", type=Path, metavar="FILE", help="Any that tuner imports.")
    args = parser.parse_args()
    known = tuned(args.algo)
    chosen = {env: known[env] for env in args.envs or known}
    print_machine("rl_zoo3")
    if args.beside:
        rows = (beside(args.algo, *each, args.beside) for each in chosen.items())
        print_table(["", "environment", "shipped", args.beside.name], rows)
    else:
        headings = ["tuner, one core", "RL Zoo", "ratio", "tuner, all cores", "RL Zoo", "ratio"]
        print_table(["", "environment", *headings], (times(args.algo, *e) for e in chosen.items()))
