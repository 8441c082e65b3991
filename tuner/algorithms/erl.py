"""Evolutionary reinforcement learning (Khadka and Tumer, 2018): a population beside SAC.

One vector environment serves both: each member has `environment_count` of its first rows, and the
learner explores in the rest. A generation lasts until every row has finished an episode.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tuner.algorithms.evolution import next_generation
from tuner.algorithms.rollout import Rollout
from tuner.algorithms.sac import SAC
from tuner.config.erl import ERLHyperparams
from tuner.envs import VectorEnv
from tuner.networks.policy import Policy
from tuner.networks.population import Population, genome_of


class ERL:
    def __init__(
        self, hyperparams: ERLHyperparams, env: VectorEnv, seed: int, device: torch.device
    ) -> None:
        self.agent = agent = hyperparams.agent_kwargs
        self.learner = SAC(hyperparams, env, seed, device)
        self.collector, self.random = self.learner.collector, np.random.default_rng([seed, 1])
        self.rows = agent.popsize * hyperparams.env_kwargs.environment_count
        self.returns = Returns(env.count)
        self.champion: Policy | None = None
        """The last generation's best member, unless the learner did better."""
        if agent.popsize:
            home = torch.asarray(self.collector.observation).device
            self.population = Population(agent.popsize, self.learner.policy(), self.seed(), home)

    @property
    def steps(self) -> int:
        return self.learner.steps

    def policy(self) -> Policy:
        return replace(self.champion or self.learner.policy(), frameskip=self.agent.frameskip)

    @torch.inference_mode()
    def advance(self) -> None:
        """One rollout, from all of which SAC learns, and a new generation if that is due."""
        if not self.agent.popsize:
            return self.learner.advance()
        actor, (noise, explore) = self.learner.acting.actor(), self.learner.exploration()

        def act(outputs: Any, noise: Any) -> Any:
            samples = explore(outputs, noise)
            samples[: self.rows] = self.population.samples(self.collector.observation[: self.rows])
            return samples

        rollout = self.collector.collect(actor, noise, act)
        self.returns.add(rollout)
        if is_over := self.returns.all_finished():
            rollout.ended[-1] = True  # no n-step return may reach into the next generation
        self.learner.learn_from(rollout)
        if is_over:
            self.evolve(self.returns.means())
            self.returns = Returns(len(rollout.ended[0]))
            self.collector.reset(self.seed())
        return None

    def evolve(self, returns: NDArray[np.floating]) -> None:
        population, learner = self.population, self.learner.policy()
        members, explored = population.genomes(), returns[self.rows :]
        fitness = returns[: self.rows].reshape(population.size, -1).mean(1)
        learner_leads = len(explored) and explored.mean() > fitness.max()
        self.champion = None if learner_leads else population.policy(members[fitness.argmax()])
        population.take(
            next_generation(members, fitness, genome_of(learner), self.agent, self.random)
        )
        population.observe_as(learner)  # only now, so that a fitness is that of one policy

    def seed(self) -> int:
        return int(self.random.integers(2**63))


class Returns:
    """Of the episodes that each environment has finished."""

    def __init__(self, count: int) -> None:
        self._earned, self._finished, self._episodes = np.zeros((3, count))

    def add(self, rollout: Rollout[Any]) -> None:
        columns = (
            torch.asarray(x[..., 0]).numpy(force=True) for x in (rollout.rewards, rollout.ended)
        )
        for rewards, ended in zip(*columns, strict=True):
            self._earned += rewards
            self._episodes += ended
            np.copyto(self._finished, self._earned, where=ended)

    def all_finished(self) -> bool:
        return bool(self._episodes.all())

    def means(self) -> NDArray[np.floating]:
        return np.asarray(self._finished / self._episodes)
