"""How many workers a study has on a machine, unless the user says."""

from collections.abc import Sequence

from tuner import machine
from tuner.study.definition import Definition
from tuner.training.job import GPU_BYTES, Findings

WORKER_BYTES = 500 * 10**6
"""With torch and its environments, but no experience."""
CUDA_WORKER_BYTES = 1500 * 10**6
WARP_WORKERS = 2
"""On each GPU. One fills it, and the other takes over while that one evaluates on its core."""


def default_workers(definition: Definition, findings: Sequence[Findings]) -> int:
    """On this machine. While a GPU works for one of them, that one's core is free for another."""
    cores = machine.usable_cores() + len(findings[0].gpu_memories)
    return min(cores, workers_that_fit(definition, findings))


def workers_that_fit(definition: Definition, findings: Sequence[Findings]) -> int:
    """On the machine of these findings, if all train the space's largest trial."""
    baseline = definition.parsed_baseline()
    largest = baseline.with_values(definition.space.corners(baseline)[1] | definition.pins)
    transitions = (
        max(baseline.kept_transitions, largest.kept_transitions) * definition.seeds_per_trial
    )
    experience = transitions * sum(found.transition_bytes for found in findings)
    gpus = findings[0].gpu_memories
    limits = [
        findings[0].free_memory // (experience + (CUDA_WORKER_BYTES if gpus else WORKER_BYTES))
    ]
    if findings[0].needs_gpu:
        limits.append(len(gpus) * (min(gpus) // (GPU_BYTES + experience)))
    if definition.physics == "warp" and gpus:
        limits.append(len(gpus) * WARP_WORKERS)
    return max(1, min(limits))
