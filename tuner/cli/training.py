"""The commands that train or play."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tuner import api
from tuner.cli import flags

_DEMOS = "For GAIL and T-REX: a folder from `tuner train --out`, or a local Minari dataset."


def run(
    env: Annotated[
        list[str],
        Option(metavar="ID", help="A Gymnasium id. Repeat it for one preset across several."),
    ],
    algo: flags.Algo = None,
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
    demos: Annotated[
        list[str] | None,
        Option(metavar="DIR|ID", help=f"{_DEMOS} Repeat it for several environments."),
    ] = None,
    space: Annotated[
        Path | None, Option(metavar="FILE", help="Changes to the search space, in YAML.")
    ] = None,
    from_study: Annotated[
        str | None, Option(metavar="NAME", help="Try this study's best trials first.")
    ] = None,
    for_library: Annotated[
        str | None,
        Option("--for", metavar="sb3", help="Search only what Stable-Baselines3 can express."),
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
            demos=demos,
            space=space,
            from_study=from_study,
            for_library=for_library,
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
    flags.show(result, as_json, "\n\n".join(parts))


def train(
    env: flags.Env,
    algo: flags.Algo = None,
    preset: flags.Preset = None,
    steps: flags.Steps = None,
    seed: Annotated[int, Option(metavar="N", help="The run's seed.")] = 0,
    device: flags.Device = "auto",
    set_: flags.Set = None,
    env_arg: flags.EnvArg = None,
    wrapper: flags.Wrapper = None,
    physics: flags.Physics = "auto",
    demos: Annotated[str | None, Option(metavar="DIR|ID", help=_DEMOS)] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save the policy here.")] = None,
    checkpoints: Annotated[
        int, Option(metavar="N", help="Also save so many policies from along the run.")
    ] = 0,
    tensorboard: Annotated[
        Path | None, Option(metavar="DIR", help="Write TensorBoard logs here.")
    ] = None,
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
            demos=demos,
            out=out,
            checkpoints=checkpoints,
            tensorboard=tensorboard,
        )
    text = "{env}: return {return:,.1f} after {steps:,} steps, in {seconds:.1f} s".format(**result)
    if "demos" in result:
        from tuner.study.verdict import demonstrated

        text = f"{demonstrated(result['demos'])}\n{text}"
    flags.show(result, as_json, f"{text}\nSaved in {out}" if out else text)


def evaluate(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder from `tuner train --out`.")],
    episodes: Annotated[int, Option(metavar="N", help="Episodes to play.")] = 10,
    video: Annotated[
        Path | None, Option(metavar="FILE", help="Film an episode, such as into out.mp4.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Overwrite the video.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Play a saved policy in stock Gymnasium."""
    with redirect_stdout(sys.stderr):
        result = api.evaluate(folder, episodes=episodes, video=video, force=force)
    text = "{env}: return {return:,.1f} over {episodes} episodes".format(**result)
    flags.show(result, as_json, f"{text}\nFilmed in {video}" if video else text)
