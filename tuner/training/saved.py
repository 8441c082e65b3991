"""A trained policy on disk: its arrays in safetensors, and the rest in JSON beside them."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from gymnasium.spaces import flatten
from pydantic import ValidationError

from tuner.config.base import EnvKwargs
from tuner.disk import check_writable, write_whole, writing_to
from tuner.errors import InputError, unknown_version
from tuner.networks.policy import (
    ACTIVATIONS,
    ContinuousActions,
    DiscreteActions,
    Layer,
    Policy,
    Standardizer,
)
from tuner.training import observations
from tuner.training.job import Job, Result

FORMAT_VERSION = 1
FILES = ARRAYS, DESCRIPTION = "policy.safetensors", "policy.json"
CHECKPOINTS = "checkpoints"
"""The folder within, which has a policy's folder for each, named by its steps."""


class Origin(NamedTuple):
    """Where a policy was trained."""

    env: str
    gym_kwargs: dict[str, Any]
    wrappers: list[str]
    seed: int
    steps: int


def check_destination(folder: Path) -> None:
    check_writable(folder)
    if (folder / DESCRIPTION).exists() or checkpoints_in(folder):
        raise InputError(f"{folder} already holds a policy. Remove it or choose another folder.")


def checkpoints_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in (folder / CHECKPOINTS).glob(f"*/{DESCRIPTION}"))


def summary_of(job: Job, result: Result) -> dict[str, Any]:
    """What `tuner.train` returns, and a policy's description repeats."""
    return {
        "env": job.env,
        "algo": job.algo,
        "seed": job.seed,
        "device": result.progress.device,
        "steps": result.progress.steps,
        "return": result.final_return,
        "seconds": result.progress.seconds,
        "training_seconds": result.progress.training_seconds,
        "simulation_seconds": result.progress.simulation_seconds,
        "curve": list(result.progress.curve),
        "hyperparams": job.hyperparams,
    }


def files_for(job: Job, result: Result) -> dict[str, bytes]:
    policy = result.policy
    assert policy is not None
    arrays = {f"actions.{name}": array for name, array in policy.to_actions._asdict().items()}
    if policy.standardizer:
        arrays["normalizer.mean"], arrays["normalizer.scale"] = policy.standardizer
    for index, layer in enumerate(policy.layers):
        arrays[f"layers.{index}.weight"], arrays[f"layers.{index}.bias"] = layer.weight, layer.bias
    activations = [layer.activation for layer in policy.layers]
    description = {
        "format_version": FORMAT_VERSION,
        "activations": activations,
        "frameskip": policy.frameskip,
        "observations": result.observation_layout,
        **summary_of(job, result),
    }
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    text = json.dumps(description, indent=2)
    return {ARRAYS: safetensors.numpy.save(arrays), DESCRIPTION: text.encode()}


def save_run(folder: Path, job: Job, result: Result) -> None:
    digits = len(str(result.progress.steps))
    for checkpoint in result.checkpoints:
        name = f"{checkpoint.progress.steps:0{digits}}"
        save(folder / CHECKPOINTS / name, files_for(job, checkpoint))
    save(folder, files_for(job, result))


def save(folder: Path, files: dict[str, bytes]) -> None:
    with writing_to(folder):
        for name in FILES:  # the description goes last, so a folder that has one is whole
            write_whole(folder / name, files[name])


def load(folder: Path) -> tuple[Policy, Origin]:
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"There is no policy in {folder}. `tuner train --out DIR` saves one.")
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if (version := description["format_version"]) == FORMAT_VERSION:
            arrays = safetensors.numpy.load_file(folder / ARRAYS)
            policy = _assemble(arrays, description["activations"])
            policy = replace(policy, frameskip=max(1, int(description.get("frameskip", 1))))
            if layout := description["observations"]:
                policy = replace(policy, flatten=partial(flatten, observations.from_json(layout)))
            env = EnvKwargs.model_validate(description["hyperparams"]["env_kwargs"])
            run = int(description["seed"]), int(description["steps"])
            return policy, Origin(str(description["env"]), env.gym_kwargs, env.wrappers, *run)
    except KeyError as error:
        raise InputError(f"The policy in {folder} is damaged: {error} is missing.") from None
    except ValidationError:
        raise InputError(f"The policy in {folder} is damaged: see its env_kwargs.") from None
    except (OSError, ValueError, TypeError, RecursionError, safetensors.SafetensorError) as error:
        raise InputError(f"The policy in {folder} is damaged: {error}") from None
    raise unknown_version(f"The policy in {folder}", version, FORMAT_VERSION)


def _assemble(arrays: dict[str, Any], activations: list[str]) -> Policy:
    depth = sum(name.endswith(".weight") for name in arrays)
    if len(activations) != depth or not set(activations) <= ACTIVATIONS.keys():
        raise ValueError(f"{activations} are not the activations of its {depth} layers")
    layers = [
        Layer(arrays[f"layers.{index}.weight"], arrays[f"layers.{index}.bias"], activation)
        for index, activation in enumerate(activations)
    ]
    standardizer = None
    if "normalizer.mean" in arrays:
        standardizer = Standardizer(arrays["normalizer.mean"], arrays["normalizer.scale"])
    kind = DiscreteActions if "actions.choices" in arrays else ContinuousActions
    return Policy(standardizer, layers, kind(*(arrays[f"actions.{name}"] for name in kind._fields)))
