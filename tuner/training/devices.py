"""Which device a job learns on. That follows from the job, the hardware and the worker's seat.

Processes take turns on a GPU, so one that is asked for more than all of its time slows everyone.
Under `auto`, the first seats on each GPU therefore have it, and the rest learn on their cores.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tuner import machine
from tuner.config import Hyperparams
from tuner.config.base import PHYSICS_COST
from tuner.errors import InputError
from tuner.training.job import GPU_BYTES, Job

START_SECONDS = 3.0
"""What setting CUDA up takes."""
MARGIN = 1.5
"""A GPU must gain even if it takes this much longer than estimated."""


def device_for(job: Job, hyperparams: Hyperparams, transition_bytes: int) -> str:
    """Either cpu or cuda:N."""
    if not (gpus := gpus_for(job, hyperparams)):
        return "cpu"
    neighbours, place = divmod(machine.seat() or 0, len(gpus))
    name, memory = list(gpus.items())[place]
    if is_optional(job):
        cost = hyperparams.gpu_cost()
        needed = GPU_BYTES + transition_bytes * hyperparams.kept_transitions
        if neighbours * cost > PHYSICS_COST + cost or (neighbours + 1) * needed > memory:
            return "cpu"
    return name


def is_optional(job: Job) -> bool:
    """Whether the job does without a GPU if there is none to spare."""
    return job.device == "auto" and job.physics != "warp"


def gpus_for(job: Job, hyperparams: Hyperparams) -> dict[str, int]:
    """The GPUs that the job may use, with their bytes of memory."""
    if not (match := re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", job.device)):
        raise InputError(f"Unknown device {job.device!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if job.device == "cpu" or (is_optional(job) and not _pays(hyperparams)):
        return {}
    gpus = _visible_gpus()
    if not gpus and not is_optional(job):
        import torch

        cause = "no GPU is visible" if torch.version.cuda else "this build of torch has no CUDA"
        if job.physics == "warp":
            raise InputError(f"--physics warp needs a GPU, and {cause}. Leave it out.")
        raise InputError(f"Cannot use the device {job.device}: {cause}. Use --device cpu.")
    if match[1] is None:
        return gpus
    if (name := f"cuda:{int(match[1])}") not in gpus:
        raise InputError(f"There is no {job.device}: the last visible GPU is {[*gpus][-1]}.")
    return {name: gpus[name]}


@contextmanager
def using(device: str) -> Iterator[Callable[[], None]]:
    """Gives a function that waits for the device to catch up."""
    if device == "cpu":
        yield lambda: None
        return
    import torch

    with torch.cuda.device(device):
        # Asleep, a worker leaves its core to another. A lone run would only wake up later.
        done = torch.cuda.Event(blocking=machine.seat() is not None)
        stream = torch.cuda.current_stream()
        torch.cuda.empty_cache()  # other workers may need what this one's last job took

        def wait() -> None:
            done.record(stream)
            done.synchronize()

        yield wait


def _pays(hyperparams: Hyperparams) -> bool:
    gain = hyperparams.learning_cost() - MARGIN * hyperparams.gpu_cost()
    steps = hyperparams.runner_kwargs.total_steps - hyperparams.idle_steps
    return gain * steps > 1e6 * START_SECONDS


def _visible_gpus() -> dict[str, int]:
    if not machine.has_gpu_driver():
        return {}
    import torch  # seconds that a study on a machine without one need not wait for here

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return {f"cuda:{i}": torch.cuda.get_device_properties(i).total_memory for i in range(count)}
