"""The training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from statistics import fmean
from time import perf_counter

import numpy as np
import torch
from gymnasium.spaces import Box
from threadpoolctl import threadpool_limits

from tuner.algorithms import LEARNERS
from tuner.config import model_for
from tuner.envs import lean_mujoco, make_env
from tuner.errors import Diverged
from tuner.training import observations
from tuner.training.evaluation import play, stock_returns
from tuner.training.job import CURVE_POINTS, Job, Progress, Result
from tuner.training.preflight import recipe_for

CURVE_EPISODES = 3
REPORT_SECONDS = 0.2


def run(job: Job, report: Callable[[Progress], None] = lambda progress: None) -> Result:
    """Train as `job` says. `report` hears of every evaluation, and may raise to stop the run."""
    started = perf_counter()
    hyperparams = model_for(job.algo).parse(job.hyperparams)
    recipe, count = recipe_for(job), hyperparams.env_kwargs.environment_count
    total_steps = hyperparams.runner_kwargs.total_steps
    curve_random = np.random.default_rng([job.seed, CURVE_EPISODES])
    curve_seeds = curve_random.integers(2**63, size=CURVE_POINTS)
    curve: list[float] = []
    training_seconds, evaluation_seconds, reported = 0.0, 0.0, -math.inf

    with lean_mujoco(), _one_thread(), ExitStack() as envs:
        env = make_env(recipe, count, threads=job.threads, physics=job.physics)
        envs.callback(env.close)
        curve_env = envs.enter_context(closing(make_env(recipe, CURVE_EPISODES)))
        learner = LEARNERS[job.algo](hyperparams, env, job.seed, torch.device(job.device))

        def progress() -> Progress:
            seconds = perf_counter() - started, training_seconds, evaluation_seconds
            return Progress(
                learner.steps, tuple(curve), *seconds, learner.collector.simulation_seconds
            )

        try:
            while learner.steps < total_steps:
                before = perf_counter()
                learner.advance()
                training_seconds += perf_counter() - before

                # One long rollout can pass several evaluation points. They share its policy.
                due = min(learner.steps * CURVE_POINTS // total_steps, CURVE_POINTS) - len(curve)
                if due:
                    before = perf_counter()
                    returns = play(learner.policy(), curve_env, int(curve_seeds[len(curve)]))
                    curve += [fmean(returns)] * due
                    evaluation_seconds = perf_counter() - before
                if due or perf_counter() - reported > REPORT_SECONDS:
                    report(progress())
                    reported = perf_counter()

            if not job.final:
                return Result(progress())
            policy = learner.policy()
            final_return = fmean(stock_returns(policy, recipe, job.seed))
            space = env.observation_space
            layout = None if isinstance(space, Box) else observations.to_json(space)
            return Result(progress(), None, final_return, policy, layout)
        except Diverged as reason:
            return Result(progress(), diverged=str(reason))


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
