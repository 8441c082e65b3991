"""Finding out, before any work, whether a job can run here."""

import re

from tuner.envs import check_env, lean_mujoco
from tuner.errors import InputError
from tuner.training.job import Job


def check(job: Job, report: object = None) -> str:
    """Raise an `InputError` if the environment or device is unusable. Returns the device."""
    with lean_mujoco():
        check_env(job.env, job.hyperparams["env_kwargs"]["gym_kwargs"])
    return resolve_device(job.device)


def resolve_device(name: str) -> str:
    """`auto` is the CPU: these updates are too small to pay for a GPU's kernel launches."""
    device = name.lower()
    if device in ("auto", "cpu"):
        return "cpu"
    if not (match := re.fullmatch(r"cuda(?::([0-9]+))?", device)):
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")

    import torch  # seconds that a CPU study need not wait for here

    index, count = int(match[1] or 0), torch.cuda.device_count()
    if count == 0:
        cause = "no GPU is visible" if torch.version.cuda else "this build of torch has no CUDA"
        raise InputError(f"Cannot use the device {name}: {cause}. Use --device cpu.")
    if index >= count:
        raise InputError(f"There is no {name}: the last visible GPU is cuda:{count - 1}.")
    return f"cuda:{index}"
