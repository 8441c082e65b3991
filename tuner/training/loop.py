"""The training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from statistics import fmean
from time import perf_counter

import numpy as np
import torch
from gymnasium.spaces import Box, flatdim
from threadpoolctl import threadpool_limits

from tuner.algorithms import LEARNERS
from tuner.config import model_for
from tuner.envs import lean_mujoco, make_env
from tuner.envs.vector import Cutting, Pulsing, Repeating
from tuner.errors import Diverged
from tuner.networks.policy import Policy
from tuner.training import devices, observations
from tuner.training.evaluation import play, stock_returns
from tuner.training.job import CURVE_POINTS, Job, Progress, Result
from tuner.training.preflight import recipe_for, transition_bytes

CURVE_EPISODES = 3
REPORT_SECONDS = 0.2


def run(job: Job, report: Callable[[Progress], object] = lambda progress: None) -> Result:
    """Train as `job` says. `report` hears of every evaluation, and may raise to stop the run."""
    return run_together([job], lambda parts: report(parts[0]))[0]


def run_together(jobs: list[Job], report: Callable[[list[Progress]], object]) -> list[Result]:
    """The jobs take turns, so that their curves grow together. If one diverges, all end.

    Each gives the very result that it would give alone.
    """
    runs: list[Run] = []
    reported = -math.inf

    def pulse(pause: float = REPORT_SECONDS) -> None:
        nonlocal reported
        if perf_counter() - reported >= pause:
            report([each.progress() for each in runs])
            reported = perf_counter()

    with lean_mujoco(), _one_thread(), ExitStack() as envs:
        envs.callback(runs.clear)  # they and `pulse` hold each other
        try:
            runs.extend(Run(job, envs, pulse) for job in jobs)
            for point in range(1, CURVE_POINTS + 1):
                for each in runs:
                    each.train_to(point)
                pulse(0)
            return [each.finish() for each in runs]
        except Diverged as reason:
            reached = [each.progress() for each in runs] + [Progress()] * (len(jobs) - len(runs))
            return [Result(progress, diverged=str(reason)) for progress in reached]


class Run:
    def __init__(self, job: Job, envs: ExitStack, pulse: Callable[[], None]) -> None:
        """`envs` closes its environments, and `pulse` is called before each of their steps."""
        started = perf_counter()
        hyperparams = model_for(job.algo).parse(job.hyperparams)
        self._job, self._recipe, self._pulse = job, recipe_for(job), pulse
        self._total_steps = hyperparams.runner_kwargs.total_steps
        count = hyperparams.environments
        curve_env = make_env(self._recipe, CURVE_EPISODES)
        self._curve_env = envs.enter_context(closing(Pulsing(curve_env, pulse)))
        row = transition_bytes(curve_env.observation_size, flatdim(curve_env.action_space))
        self._device = device = devices.device_for(job, hyperparams, row)
        self._wait = envs.enter_context(devices.using(device))
        env = make_env(self._recipe, count, threads=job.threads, physics=job.physics, device=device)
        env = envs.enter_context(closing(Pulsing(env, pulse)))
        self._space = env.observation_space
        if hyperparams.frameskip > 1:
            env = Repeating(env, hyperparams.frameskip)
        if initial_steps := hyperparams.initial_episode_steps:
            env = Cutting(env, initial_steps, self._total_steps, job.seed)
        curve_random = np.random.default_rng([job.seed, CURVE_EPISODES])
        self._curve_seeds = curve_random.integers(2**63, size=CURVE_POINTS).tolist()
        self._curve: list[float] = []
        self._checkpoints: list[Result] = []
        demos = [job.demos] if job.demos else []
        self._learner = LEARNERS[job.algo](hyperparams, env, job.seed, torch.device(device), *demos)
        self._training_seconds, self._evaluation_seconds = 0.0, 0.0
        self._other_seconds = perf_counter() - started

    def progress(self) -> Progress:
        return Progress(
            self._learner.steps,
            tuple(self._curve),
            self._training_seconds + self._other_seconds,
            self._training_seconds,
            self._evaluation_seconds,
            self._learner.collector.simulation_seconds,
            self._device,
        )

    def train_to(self, point: int) -> None:
        """Until the curve has this many points."""
        learner, curve = self._learner, self._curve
        while len(curve) < point:
            self._keep_checkpoint()
            before = perf_counter()
            learner.advance()
            self._wait()
            self._training_seconds += perf_counter() - before

            # One long rollout can pass several evaluation points. They share its policy.
            reached = min(learner.steps * CURVE_POINTS // self._total_steps, CURVE_POINTS)
            if reached > len(curve):
                before, policy = perf_counter(), learner.policy()
                seed = self._curve_seeds[len(curve)]
                returns = play(policy.act, self._curve_env, seed, policy.frameskip)
                curve += [fmean(returns)] * (reached - len(curve))
                self._evaluation_seconds = perf_counter() - before
                self._other_seconds += self._evaluation_seconds

    def finish(self) -> Result:
        if not self._job.final:
            return Result(self.progress())
        before, policy = perf_counter(), self._learner.policy()
        returns = stock_returns(
            policy.act, self._recipe, self._job.seed, pulse=self._pulse, frameskip=policy.frameskip
        )
        self._other_seconds += perf_counter() - before
        checkpoints = tuple(self._checkpoints)
        return replace(self._result(policy), final_return=fmean(returns), checkpoints=checkpoints)

    def _keep_checkpoint(self) -> None:
        """If another is due. One long rollout can pass several fractions, and gives one."""

        def fraction(steps: int) -> int:
            return steps * self._job.checkpoints // self._total_steps

        kept = self._checkpoints
        if self._job.checkpoints and (
            not kept or fraction(self._learner.steps) > fraction(kept[-1].progress.steps)
        ):
            kept.append(self._result(self._learner.policy()))

    def _result(self, policy: Policy) -> Result:
        layout = None if isinstance(self._space, Box) else observations.to_json(self._space)
        return Result(self.progress(), policy=policy, observation_layout=layout)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Threads slow matrices this small down, and would make rounding depend on the machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(threads)
