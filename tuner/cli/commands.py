"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from tuner import api
from tuner.cli import flags
from tuner.errors import InputError, one_of

app = Typer(
    help="Hyperparameter search for reinforcement learning, proven on unseen seeds.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, a storage's password among them
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.command()
def run(
    env: Annotated[
        list[str],
        Option(metavar="ID", help="A Gymnasium id. Repeat it for one preset across several."),
    ],
    algo: flags.Algo = "ppo",
    trials: Annotated[int, Option(metavar="N", help="Search trials, in total.")] = 100,
    steps: flags.Steps = None,
    timeout: Annotated[
        str | None, Option(metavar="TIME", help="A limit for all stages, such as 2h or 90m.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Parallel trials.", show_default="what fits")
    ] = None,
    device: flags.Device = "auto",
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://host:8786.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The source of all seeds.", show_default="0")
    ] = None,
    storage: flags.Storage = api.DEFAULT_STORAGE,
    study: flags.Study = None,
    set_: flags.Set = None,
    env_arg: flags.EnvArg = None,
    wrapper: flags.Wrapper = None,
    physics: flags.Physics = "auto",
    preset: flags.Preset = None,
    space: Annotated[
        Path | None, Option(metavar="FILE", help="Changes to the search space, in YAML.")
    ] = None,
    from_study: Annotated[
        str | None, Option(metavar="NAME", help="Try this study's best trials first.")
    ] = None,
    sampler: Annotated[
        str | None,
        Option(metavar="prior|tpe|random", help="What proposes trials.", show_default="prior"),
    ] = None,
    pruner: Annotated[
        str | None,
        Option(metavar="halving|median|none", help="What ends them early.", show_default="halving"),
    ] = None,
    seeds_per_trial: Annotated[
        int | None, Option(metavar="N", help="Seeds that score each trial.", show_default="1")
    ] = None,
    confirm_seeds: Annotated[int, Option(metavar="N", help="Seeds that pick the winner.")] = 3,
    test_seeds: Annotated[int, Option(metavar="N", help="Seeds that measure it.")] = 5,
    as_json: flags.Json = False,
) -> None:
    """Search, confirm, test and export a preset. Run it again to resume."""
    from tuner.terminal import summary

    try:
        result = api.tune(
            env,
            algo=algo,
            trials=trials,
            steps=steps,
            timeout=timeout,
            workers=workers,
            device=device,
            cluster=cluster,
            seed=seed,
            storage=storage,
            study=study,
            set=flags.assignments("--set", set_),
            env_args=flags.assignments("--env-arg", env_arg),
            wrappers=wrapper or None,
            physics=physics,
            preset=preset,
            space=space,
            from_study=from_study,
            sampler=sampler,
            pruner=pruner,
            seeds_per_trial=seeds_per_trial,
            confirm_seeds=confirm_seeds,
            test_seeds=test_seeds,
        )
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes the study.", file=sys.stderr)
        raise
    parts = [summary.study(result)]
    if (done := summary.finished_trials(result)) < trials:
        parts.append(f"The timeout ended the search at {done} trials. Run again to search on.")
    if len(result["envs"]) > 1:
        parts.append("`tuner export --force` makes this preset your default.")
    elif result["preset"] != result["env"]:
        parts.append(
            f"The key {result['env']} is left as it was: a winner takes it only by beating that "
            "preset at its own\nsettings, on the stock environment. `tuner export --force` takes "
            "it anyway."
        )
    parts.append(summary.exported(result["algo"], result["preset"], result["preset_file"]))
    _print(result, as_json, "\n\n".join(parts))


@app.command()
def train(
    env: flags.Env,
    algo: flags.Algo = "ppo",
    preset: flags.Preset = None,
    steps: flags.Steps = None,
    seed: Annotated[int, Option(metavar="N", help="The run's seed.")] = 0,
    device: flags.Device = "auto",
    set_: flags.Set = None,
    env_arg: flags.EnvArg = None,
    wrapper: flags.Wrapper = None,
    physics: flags.Physics = "auto",
    out: Annotated[Path | None, Option(metavar="DIR", help="Save the policy here.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Train one preset."""
    with redirect_stdout(sys.stderr):  # an environment that prints must not spoil the result
        result = api.train(
            env,
            algo=algo,
            preset=preset,
            steps=steps,
            seed=seed,
            device=device,
            set=flags.assignments("--set", set_),
            env_args=flags.assignments("--env-arg", env_arg),
            wrappers=wrapper or None,
            physics=physics,
            out=out,
        )
    text = "{env}: return {return:,.1f} after {steps:,} steps, in {seconds:.1f} s".format(**result)
    _print(result, as_json, f"{text}\nSaved in {out}" if out else text)


@app.command()
def evaluate(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder from `tuner train --out`.")],
    episodes: Annotated[int, Option(metavar="N", help="Episodes to play.")] = 10,
    as_json: flags.Json = False,
) -> None:
    """Play a saved policy in stock Gymnasium."""
    with redirect_stdout(sys.stderr):
        result = api.evaluate(folder, episodes=episodes)
    _print(result, as_json, "{env}: return {return:,.1f} over {episodes} episodes".format(**result))


@app.command()
def status(
    study: flags.Study = None,
    storage: flags.Storage = api.DEFAULT_STORAGE,
    as_json: flags.Json = False,
) -> None:
    """List the studies in a storage, or show one."""
    from tuner.study.record import Record
    from tuner.study.status import describe
    from tuner.study.storage import Storage
    from tuner.terminal import summary

    with Storage(storage).open() as database:
        if study is None:
            statuses = [describe(Record(database, name)) for name in Record.names(database)]
            _print(statuses, as_json, summary.studies(statuses))
        else:
            result = describe(Record.find(database, study))
            _print(result, as_json, summary.study(result))


@app.command()
def export(
    study: flags.Study = None,
    storage: flags.Storage = api.DEFAULT_STORAGE,
    trial: Annotated[
        int | None, Option(metavar="N", help="This trial, untested.", show_default="the winner")
    ] = None,
    format_: Annotated[
        str, Option("--format", metavar="presets|json|python", help="Where it goes, or as what.")
    ] = "presets",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="For json and python.", show_default="stdout")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Take the environment's key, or overwrite --out.")
    ] = False,
) -> None:
    """Export a study's winner, or one trial."""
    from tuner.disk import write_result
    from tuner.formats import WRITERS
    from tuner.study.export import export_preset, preset_document
    from tuner.study.record import Record
    from tuner.study.storage import Storage
    from tuner.terminal import summary

    format_ = one_of("format", format_, ["presets", *WRITERS])
    if format_ == "presets" and out:
        raise InputError("--out needs --format json or --format python.")
    with Storage(storage).open() as database:
        record = Record.find(database, study)
    if format_ == "presets":
        key, path = export_preset(record, trial, force=force)
        print(summary.exported(record.definition.algo, key, str(path)))
    elif out:
        write_result(out, WRITERS[format_](preset_document(record, trial)), overwrite=force)
    else:
        print(WRITERS[format_](preset_document(record, trial)), end="")


@app.command()
def dashboard(
    storage: flags.Storage = api.DEFAULT_STORAGE,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Anyone who can reach it can delete studies.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port.")] = 8080,
) -> None:
    """Watch the studies in optuna-dashboard."""
    from tuner.study.dashboard import serve
    from tuner.study.storage import Storage

    serve(Storage(storage), host, port)


def _print(document: Any, as_json: bool, text: str) -> None:
    print(json.dumps(document, indent=2) if as_json else text)
