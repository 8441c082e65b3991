"""The Python interface. Each function mirrors a command, and returns what its `--json` prints.

Imports wait until a function needs them: `tuner --help` and every worker load this module.
"""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from tuner import arguments
from tuner.arguments import MAX_SEED, Place, whole
from tuner.environment import EnvArgument, Environment
from tuner.errors import Diverged, InputError

if TYPE_CHECKING:
    from tuner.networks.policy import Holding, Policy

DEFAULT_STORAGE = "studies.db"
MAX_WORKERS = 4096
MAX_CHECKPOINTS = 1000


def tune(
    env: EnvArgument | Sequence[str],
    *,
    algo: str | None = None,
    trials: int = 100,
    steps: float | None = None,
    timeout: float | str | None = None,
    workers: int | None = None,
    device: str = "auto",
    cluster: str | None = None,
    seed: int | None = None,
    storage: str | PathLike[str] = DEFAULT_STORAGE,
    study: str | None = None,
    set: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    wrappers: Sequence[str] | None = None,
    physics: str = "auto",
    preset: str | PathLike[str] | Mapping[str, Any] | None = None,
    demos: Place | Sequence[Place] | None = None,
    space: str | PathLike[str] | Mapping[str, Any] | None = None,
    from_study: str | None = None,
    for_library: str | None = None,
    sampler: str | None = None,
    pruner: str | None = None,
    seeds_per_trial: int | None = None,
    confirm_seeds: int = 3,
    test_seeds: int = 5,
    progress: bool = True,
) -> dict[str, Any]:
    """Search, confirm, test and export, as `tuner run` does. The same call again resumes.

    `env` is an id, a list of ids, or a function that makes the environment from `env_args`. A
    function is never stored, so its study needs a name. `preset` and `space` are files, or what
    those would hold.

    Returns the study's status, with the exported key under "preset".
    """
    started = monotonic()
    _check_not_shadowed()
    from tuner import library
    from tuner.study.budget import Budget
    from tuner.study.defining import define
    from tuner.study.record import Record
    from tuner.study.session import run_study
    from tuner.study.storage import Storage
    from tuner.terminal.progress import study_display
    from tuner.training.job import Job

    budget = Budget(
        trials=whole("trials", trials, 1, 10**6),
        confirm_seeds=whole("confirm seeds", confirm_seeds, 1, 1000),
        test_seeds=whole("test seeds", test_seeds, 1, 1000),
        workers=whole("workers", MAX_WORKERS if workers is None else workers, 1, MAX_WORKERS),
        timeout=arguments.duration(timeout),
        started=started,
    )
    environments = [each.for_workers() for each in Environment.several(env)]
    if study is None and callable(env):
        raise InputError("A study on a function needs a name. Give it one with study=NAME.")
    pins, steps, gym_kwargs, wrappers = arguments.separate(set, steps, env_args, wrappers)
    place, source = Storage(str(storage)), None
    if from_study is not None:
        with place.open() as database:
            source = Record.find(database, from_study)
    definition = define(
        [each.id for each in environments],
        library.algo_for(algo, preset),
        steps=steps,
        seed=whole("seed", seed or 0, 0, MAX_SEED),
        pins=pins,
        gym_kwargs=gym_kwargs,
        wrappers=wrappers,
        physics=physics.lower(),
        preset=None if preset is None else arguments.file_or_data(preset),
        space=None if space is None else arguments.file_or_data(space),
        source=source,
        seeds_per_trial=whole(
            "seeds per trial", 1 if seeds_per_trial is None else seeds_per_trial, 1, 100
        ),
        target=for_library,
        say=partial(_note, progress),
        sampler=sampler,
        pruner=pruner,
    )
    name = arguments.study_name(study, definition.algo, definition.env)
    if name == from_study:
        raise InputError("A study cannot start from itself. Name the new one with --study NEW.")
    template = Job(
        "", definition.algo, definition.baseline, 0, device.lower(), physics=definition.physics
    )
    templates = [replace(template, env=each.id, get_spec=each.get_spec) for each in environments]
    optional = {
        "workers": workers,
        "seed": seed,
        "preset": preset,
        "space": space,
        "from_study": from_study,
        "sampler": sampler,
        "pruner": pruner,
        "seeds_per_trial": seeds_per_trial,
    }
    given = [key for key, value in optional.items() if value is not None]
    with study_display(name, enabled=progress) as display:
        return run_study(
            place,
            name,
            definition,
            budget,
            templates,
            demos=arguments.several(demos),
            cluster=cluster,
            given=given,
            watcher=display,
        )


def train(
    env: EnvArgument,
    *,
    algo: str | None = None,
    preset: str | PathLike[str] | Mapping[str, Any] | None = None,
    steps: float | None = None,
    seed: int = 0,
    device: str = "auto",
    set: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    wrappers: Sequence[str] | None = None,
    physics: str = "auto",
    demos: Place | None = None,
    out: str | PathLike[str] | None = None,
    checkpoints: int = 0,
    tensorboard: str | PathLike[str] | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Train one preset, as `tuner train` does: a file's, a mapping, or else the environment's."""
    _check_not_shadowed()
    from tuner import library
    from tuner.machine import usable_cores
    from tuner.terminal.board import tensorboard_log
    from tuner.terminal.progress import training_display
    from tuner.training import collecting, preflight, saved, sources
    from tuner.training.job import Job

    algo, seed = library.algo_for(algo, preset), whole("seed", seed, 0, MAX_SEED)
    env, get_spec = Environment.of(env)
    if preset is None:
        start = library.preset_for(algo, env).hyperparams
    else:
        given = library.given_preset(algo, arguments.file_or_data(preset), env)
        start = given.hyperparams
        for note in given.notes:
            _note(progress, note)
    values, steps, gym_kwargs, wrappers = arguments.separate(set, steps, env_args, wrappers)
    values["wrappers"] = start.env_kwargs.wrappers if wrappers is None else wrappers
    values["gym_kwargs"] = start.env_kwargs.gym_kwargs | gym_kwargs
    values["total_steps"] = start.runner_kwargs.total_steps if steps is None else steps
    hyperparams = start.with_values(values)
    if out is not None:
        saved.check_destination(Path(out))
    elif checkpoints:
        raise InputError("--checkpoints needs --out DIR to save them in.")
    job = Job(
        env,
        algo,
        hyperparams.model_dump(),
        seed,
        device.lower(),
        threads=usable_cores(),
        physics=physics.lower(),
        get_spec=get_spec,
        checkpoints=whole("checkpoints", checkpoints, 0, MAX_CHECKPOINTS),
    )
    preflight.check(job)
    identity = None
    if given_demos := sources.read_sources(arguments.several(demos), algo, [env], hyperparams):
        episodes, identity = collecting.collect((job, given_demos[env]))
        job = replace(job, demos=episodes)
    elif hyperparams.demonstrations:
        raise sources.missing(algo, env, hyperparams)

    with ExitStack() as stack:
        steps = hyperparams.runner_kwargs.total_steps
        hearers = [stack.enter_context(training_display(env, steps, enabled=progress))]
        if tensorboard is not None:
            hearers.append(stack.enter_context(tensorboard_log(Path(tensorboard), steps)))
        from tuner.training.loop import run

        result = run(job, lambda news: [hear(news) for hear in hearers])
    if result.policy is None:
        raise Diverged(f"Training diverged by step {result.progress.steps:,}: {result.diverged}.")
    if out is not None:
        saved.save_run(Path(out), job, result)
    return saved.summary_of(job, result) | ({"demos": identity} if identity else {})


def evaluate(
    folder: str | PathLike[str],
    *,
    episodes: int = 10,
    env: EnvArgument | None = None,
    video: str | PathLike[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Play a saved policy in stock Gymnasium, as `tuner evaluate` does.

    A policy that was trained on a function needs that function again, as `env`.
    """
    from statistics import fmean

    from gymnasium.spaces import flatdim
    from threadpoolctl import threadpool_limits

    from tuner.envs import Recipe, check_env, lean_mujoco
    from tuner.training import saved
    from tuner.training.evaluation import stock_returns

    episodes = whole("episodes", episodes, 1, 10**6)
    if video is not None:
        from tuner.training.video import check_destination, film

        check_destination(Path(video), overwrite=force)
    policy, origin = saved.load(Path(folder))
    env, get_spec = Environment.of(origin.env if env is None else env)
    recipe = Recipe(env, origin.gym_kwargs, origin.wrappers, get_spec)
    with lean_mujoco(), threadpool_limits(1, "blas"):  # so that it rounds as the run did
        stock = check_env(recipe)
        sizes = flatdim(stock.observation_space), flatdim(stock.action_space)
        if sizes != policy.sizes:
            raise InputError(
                "The policy is for {} observed values and {} actions, but {} has {} and {}.".format(
                    *policy.sizes, env, *sizes
                )
            )
        if video is not None:
            film(policy, recipe, origin.seed, Path(video))
        returns = stock_returns(
            policy.act, recipe, origin.seed, episodes, frameskip=policy.frameskip
        )
    return {"env": env, "episodes": episodes, "return": fmean(returns), "returns": returns}


def load_policy(folder: str | PathLike[str]) -> "Policy | Holding":
    """A saved policy: a callable from a raw observation to an action for `env.step`."""
    from tuner.networks.policy import Holding
    from tuner.training import saved

    policy = saved.load(Path(folder))[0]
    return policy if policy.frameskip == 1 else Holding(policy)


def _note(wanted: bool, note: str) -> None:
    if wanted:
        print(f"Note: {note}", file=sys.stderr)


def _check_not_shadowed() -> None:
    """A script's folder comes first on `sys.path`, and may hold a module named like one of ours."""
    for name, proof in (("presets", "TUNER_PRESETS.md"), ("search_spaces", "dimensions.py")):
        spec = find_spec(name)
        if spec and spec.origin and not Path(spec.origin).with_name(proof).exists():
            raise InputError(f"{spec.origin} hides tuner's own `{name}` package. Rename it.")
