"""The Python interface. Each function mirrors a command, and returns what its `--json` prints.

Imports wait until a function needs them: `tuner --help` and every worker load this module.
"""

from collections.abc import Mapping
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from tuner import arguments
from tuner.arguments import MAX_SEED, whole
from tuner.errors import Diverged, InputError

if TYPE_CHECKING:
    from tuner.networks.policy import Policy

DEFAULT_STORAGE = "studies.db"


def tune(
    env: str,
    *,
    algo: str = "ppo",
    trials: int = 100,
    steps: float | None = None,
    timeout: float | str | None = None,
    workers: int | None = None,
    device: str = "auto",
    seed: int | None = None,
    storage: str | PathLike[str] = DEFAULT_STORAGE,
    study: str | None = None,
    set: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    confirm_seeds: int = 3,
    test_seeds: int = 5,
    progress: bool = True,
) -> dict[str, Any]:
    """Search, confirm, test and export, as `tuner run` does. The same call again resumes.

    Returns the study's status, with the exported key under "preset".
    """
    started = monotonic()
    _check_not_shadowed()
    from tuner.study.budget import Budget
    from tuner.study.coordinator import run_study
    from tuner.study.definition import Definition
    from tuner.study.storage import Storage
    from tuner.terminal.progress import study_display
    from tuner.workers import usable_cores

    budget = Budget(
        trials=whole("trials", trials, 1, 10**6),
        confirm_seeds=whole("confirm seeds", confirm_seeds, 1, 1000),
        test_seeds=whole("test seeds", test_seeds, 1, 1000),
        workers=usable_cores() if workers is None else whole("workers", workers, 1, 4096),
        timeout=arguments.duration(timeout),
        started=started,
    )
    pins, steps, gym_kwargs = arguments.separate(set, steps, env_args)
    definition = Definition.create(
        env,
        algo.lower(),
        steps=steps,
        seed=whole("seed", seed or 0, 0, MAX_SEED),
        pins=pins,
        gym_kwargs=gym_kwargs,
    )
    name = arguments.study_name(study, definition.algo, env)
    with study_display(name, enabled=progress) as display:
        return run_study(
            Storage(str(storage)),
            name,
            definition,
            budget,
            device=device,
            seed_given=seed is not None,
            watcher=display,
        )


def train(
    env: str,
    *,
    algo: str = "ppo",
    preset: str | PathLike[str] | Mapping[str, Any] | None = None,
    steps: float | None = None,
    seed: int = 0,
    device: str = "auto",
    set: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Train one preset, as `tuner train` does: a file's, a mapping, or else the environment's."""
    _check_not_shadowed()
    from tuner import library
    from tuner.config import model_for
    from tuner.terminal.progress import training_display
    from tuner.training import preflight, saved
    from tuner.training.job import Job
    from tuner.workers import usable_cores

    algo, seed = algo.lower(), whole("seed", seed, 0, MAX_SEED)
    if preset is None:
        start = library.preset_for(algo, env).hyperparams
    elif isinstance(preset, Mapping):
        start = model_for(algo).parse(arguments.plain(preset))
    else:
        start = library.read_preset(algo, Path(preset)).hyperparams
    values, steps, gym_kwargs = arguments.separate(set, steps, env_args)
    values["gym_kwargs"] = start.env_kwargs.gym_kwargs | gym_kwargs
    values["total_steps"] = start.runner_kwargs.total_steps if steps is None else steps
    hyperparams = start.with_values(values)
    if out is not None:
        saved.check_destination(Path(out))
    device = preflight.check(Job(env, algo, hyperparams.model_dump(), seed, device))

    from tuner.training.loop import run

    job = Job(env, algo, hyperparams.model_dump(), seed, device, threads=usable_cores())
    with training_display(env, hyperparams.runner_kwargs.total_steps, enabled=progress) as report:
        result = run(job, report)
    if result.policy is None:
        raise Diverged(f"Training diverged by step {result.progress.steps:,}: {result.diverged}.")
    summary = {
        "env": env,
        "algo": algo,
        "seed": seed,
        "steps": result.progress.steps,
        "return": result.final_return,
        "seconds": result.progress.seconds,
        "training_seconds": result.progress.training_seconds,
        "curve": list(result.progress.curve),
        "hyperparams": job.hyperparams,
    }
    if out is not None:
        saved.save(Path(out), result.policy, summary)
    return summary


def evaluate(folder: str | PathLike[str], *, episodes: int = 10) -> dict[str, Any]:
    """Play a saved policy in stock Gymnasium, as `tuner evaluate` does."""
    from statistics import fmean

    from tuner.envs import check_env, lean_mujoco
    from tuner.training import saved
    from tuner.training.evaluation import stock_returns

    episodes = whole("episodes", episodes, 1, 10**6)
    policy, origin = saved.load(Path(folder))
    with lean_mujoco():
        check_env(origin.env, origin.gym_kwargs)
        returns = stock_returns(policy, origin.env, origin.gym_kwargs, origin.seed, episodes)
    return {"env": origin.env, "episodes": episodes, "return": fmean(returns), "returns": returns}


def load_policy(folder: str | PathLike[str]) -> "Policy":
    """A saved policy: a callable from a raw observation to an action for `env.step`."""
    from tuner.training import saved

    return saved.load(Path(folder))[0]


def _check_not_shadowed() -> None:
    """A script's folder comes first on `sys.path`, and may hold a module named like one of ours."""
    for name, proof in (("presets", "TUNER_PRESETS.md"), ("search_spaces", "dimensions.py")):
        spec = find_spec(name)
        if spec and spec.origin and not Path(spec.origin).with_name(proof).exists():
            raise InputError(f"{spec.origin} hides tuner's own `{name}` package. Rename it.")
