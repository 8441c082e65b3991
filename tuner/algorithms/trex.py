"""T-REX (Brown et al., 2019): a reward learned from ranked snippets, and then a learner on it.

M is the ensemble's members, P the pairs in an update, and L the most observations in a snippet.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from tuner.algorithms.rollout import Rollout
from tuner.capture import Captured
from tuner.config.trex import RankingHyperparams, RewardModelKwargs
from tuner.demonstrations import Demonstrations
from tuner.envs import VectorEnv
from tuner.networks.mlp import MLP, relus
from tuner.networks.normalizer import Normalizer
from tuner.networks.optimizer import Adam

ROWS_AT_ONCE = 2**12


def trex[Learner](
    learner: Callable[..., Learner],
    hyperparams: RankingHyperparams,
    env: VectorEnv,
    seed: int,
    device: torch.device,
    demos: Demonstrations,
) -> Learner:
    reward = RewardModel(hyperparams.agent_kwargs, seed, device, demos)
    reward.fit()
    return learner(hyperparams, env, seed, device, reward)


class Snippets(NamedTuple):
    """Pairs as places among the demonstrations' steps, (..., 2, 1) each. The worse comes first."""

    starts: Tensor
    stops: Tensor


def draw_snippets(
    demos: Demonstrations, agent: RewardModelKwargs, random: Generator, count: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The starts and stops of `count` pairs, (count, 2) each.

    Both snippets span as many steps, and the better starts no earlier. In some pairs, an episode
    that really ended goes on with nothing for as long as its rival, which teaches whether to end.
    Those start together, or the steps just before an ending would seem the better ones.
    """
    levels, level_of, sizes = np.unique(demos.ranks, return_inverse=True, return_counts=True)
    gaps = np.arange(max(1, math.ceil(agent.pair_margin * (len(levels) - 1))), len(levels))
    gap = random.choice(gaps, count, p=(len(levels) - gaps) / (len(levels) - gaps).sum())
    lower = random.integers(len(levels) - gap)
    chosen = np.stack([lower, lower + gap], axis=1)
    by_level = np.argsort(level_of, kind="stable")
    episodes = by_level[(sizes.cumsum() - sizes)[chosen] + random.integers(sizes[chosen])]

    lengths = demos.lengths[episodes]
    ended = demos.terminated[episodes] & (random.random((count, 1)) < agent.pair_ending_share)
    spans = np.where(ended, lengths.max(1, keepdims=True), lengths)
    length = random.integers(agent.min_snippet_length, agent.max_snippet_length + 1, count)
    length = np.minimum(length, spans.min(1))
    last_worse, last_better = (spans - length[:, None]).T
    worse = random.integers(np.minimum(last_worse, last_better) + 1)
    better = np.where(ended.any(1), worse, random.integers(worse, last_better + 1))
    starts = np.stack([worse, better], axis=1)
    offsets = (demos.lengths.cumsum() - demos.lengths)[episodes]
    return offsets + starts, offsets + np.minimum(starts + length[:, None], lengths)


class RewardModel:
    """A `Reward` for the observation that a step leads to."""

    def __init__(
        self, agent: RewardModelKwargs, seed: int, device: torch.device, demos: Demonstrations
    ) -> None:
        self.agent, self.device, self.demos = agent, device, demos
        self.random = np.random.default_rng([seed, 1])
        self.observations = torch.asarray(demos.observations, device=device, copy=True)
        self.normalizer = Normalizer(self.observations.shape[1], device)
        if agent.reward_model_normalization:
            self.normalizer.update(self.observations)

        generator = torch.Generator().manual_seed(int(self.random.integers(2**63)))
        sizes = [self.observations.shape[1], *agent.reward_model_hidden_dims, 1]
        self.network = MLP(sizes, relus(sizes), 0.01, generator, agent.reward_model_count)
        self.optimizer = Adam(self.network.parameters, agent.reward_model_lr, device)
        self.along = torch.arange(0, agent.max_snippet_length, agent.snippet_stride, device=device)
        self.signs = torch.tensor([[1.0], [-1.0]], device=device).repeat(1, len(self.along))
        self.scale, self.floor = torch.ones(agent.reward_model_count, 1, 1, device=device), 0.0

    def __call__(self, rollout: Rollout[Any], actions: Any) -> Tensor:
        observations = torch.asarray(rollout.next_observations, device=self.device, copy=True)
        return self.rewards(observations.flatten(0, 1)).view(rollout.rewards.shape)

    def rewards(self, observations: Tensor) -> Tensor:
        """(B,), for (B, observation_size)."""
        return self.outputs(observations).mul_(self.scale).mean(0).sub_(self.floor)[:, 0]

    def outputs(self, observations: Tensor) -> Tensor:
        """Each member's, (M, B, 1)."""
        parts = self.inputs(observations)[None].split(ROWS_AT_ONCE, 1)
        return torch.cat([self.network(part) for part in parts], 1)

    def inputs(self, observations: Tensor) -> Tensor:
        normalize = self.agent.reward_model_normalization
        return self.normalizer(observations) if normalize else observations

    @torch.inference_mode()
    def fit(self) -> None:
        agent, captured = self.agent, Captured()
        members, count = agent.reward_model_count, agent.pair_count
        starts, stops = (
            torch.asarray(x, device=self.device).view(members, count, 2, 1)
            for x in draw_snippets(self.demos, agent, self.random, members * count)
        )
        for _ in range(agent.reward_model_epochs):
            order = torch.asarray(self.random.permutation(count), device=self.device)
            for batch in order.split(agent.pair_batch_size):
                captured(self.update, Snippets(starts[:, batch], stops[:, batch]))
        self.optimizer.check_finite()
        self.prune()
        if agent.reward_model_normalization:
            self.calibrate()

    def update(self, snippets: Snippets) -> None:
        """One step down the gradient of mean(−log σ(Σ r_better − Σ r_worse)) + sparsity × Σ |w|.

        The snippets are (M, P, 2, 1). Places past a snippet's stop count as r = 0.
        """
        members, pairs = snippets.starts.shape[:2]
        places = snippets.starts + self.along
        outside = places >= snippets.stops
        rows = self.observations.index_select(0, places.masked_fill_(outside, 0).view(-1))
        outputs = self.network(self.inputs(rows).view(members, -1, rows.shape[1]))
        rewards = outputs.view(places.shape).masked_fill_(outside, 0)

        worse, better = rewards.sum(3, keepdim=True).chunk(2, 2)
        mistaken = (worse - better).sigmoid_().div_(pairs)
        grad = (mistaken * self.signs).masked_fill_(outside, 0)
        self.network.backward(grad.view(members, -1, 1))
        if sparsity := self.agent.reward_model_sparsity:
            for layer in self.network.layers:
                layer.weight.grad.add_(layer.weight.value.sign(), alpha=sparsity)
        self.optimizer.step()

    def prune(self) -> None:
        """Drop the inputs that it hardly heeds.

        They are mostly chance in the demonstrations, and a learner would drive them to extremes.
        """
        weights = self.network.layers[0].weight.value
        heed = weights.norm(dim=2, keepdim=True).mean(0)
        weights.masked_fill_(heed < self.agent.reward_model_pruning * heed.max(), 0)

    def calibrate(self) -> None:
        """Rankings fix neither the rewards' scale nor, where no episode ended, their zero.

        An ending earns zero, so it is then made as bad as the worst of the episodes.
        """
        outputs = self.outputs(self.observations)
        has_zero = self.demos.terminated.any() and self.agent.pair_ending_share
        zero = 0 if has_zero else outputs.mean(1, keepdim=True)
        self.scale = (outputs - zero).square().mean(1, keepdim=True).add_(1e-16).rsqrt()
        if not has_zero:
            episodes = self.rewards(self.observations).split(self.demos.lengths.tolist())
            self.floor = float(torch.stack([episode.mean() for episode in episodes]).min())
