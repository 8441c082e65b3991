"""Proximal Policy Optimization (Schulman et al., 2017), with rsl_rl's adaptive learning rate."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box, flatdim
from torch import Tensor

from tuner.algorithms.reward_scaling import RewardScaler
from tuner.algorithms.rollout import Collector, Reward, Rollout, discounted_sums
from tuner.capture import Captured
from tuner.config import PPOHyperparams
from tuner.config.ppo import MAX_ADAPTIVE_RATE, MIN_ADAPTIVE_RATE
from tuner.envs import VectorEnv
from tuner.networks.acting import Acting
from tuner.networks.distributions import Categorical, Distribution, Gaussian
from tuner.networks.mlp import MLP
from tuner.networks.normalizer import Normalizer
from tuner.networks.optimizer import Adam
from tuner.networks.policy import ContinuousActions, DiscreteActions, Policy

KL_ROUNDING = 1e-7
"""A smaller KL is taken for zero: the policy has not moved, which says nothing about the rate."""


class Batch(NamedTuple):
    """Transitions ready to learn from, (1, B, ·) each. `old` is at the time of the rollout."""

    actor_inputs: Tensor
    critic_inputs: Tensor
    samples: Tensor
    old_outputs: Tensor
    old_log_probs: Tensor
    old_values: Tensor
    advantages: Tensor
    returns: Tensor


def generalized_advantages(
    rollout: Rollout[Tensor], values: Tensor, next_values: Tensor, gamma: float, gae_lambda: float
) -> Tensor:
    """GAE, (T, N, 1). A time limit bootstraps from the final observation. A real end does not."""
    errors = rollout.rewards + gamma * next_values * ~rollout.terminated - values
    return discounted_sums(errors, gamma * gae_lambda * ~rollout.ended)


class PPO:
    def __init__(
        self,
        hyperparams: PPOHyperparams,
        env: VectorEnv,
        seed: int,
        device: torch.device,
        reward: Reward | None = None,
    ) -> None:
        self.hyperparams, self.device, self.steps = hyperparams, device, 0
        self.agent = agent = hyperparams.agent_kwargs
        self.random = np.random.default_rng(seed)
        env_seed, weight_seed = self.random.integers(2**63, size=2).tolist()
        self.collector = Collector(env, env_seed, reward)

        space, self.action_size = env.action_space, flatdim(env.action_space)
        self.distribution: Distribution
        to_actions: ContinuousActions | DiscreteActions
        if isinstance(space, Box):
            self.distribution = Gaussian(self.action_size, agent.actor_noise_std)
            to_actions = ContinuousActions.within(space.low, space.high, scale=agent.action_scaling)
        else:
            self.distribution = Categorical()
            to_actions = DiscreteActions(
                np.arange(space.start, space.start + space.n, dtype=space.dtype)
            )

        generator = torch.Generator().manual_seed(weight_seed)
        actor_sizes = [env.observation_size, *agent.actor_hidden_dims, self.action_size]
        critic_sizes = [env.observation_size, *agent.critic_hidden_dims, 1]
        self.actor = MLP(actor_sizes, agent.actor_activations, 0.01, generator)
        self.critic = MLP(critic_sizes, agent.critic_activations, 1.0, generator)
        if agent.mixed_precision:
            # Rounded means would move the probability ratio once the policy's noise is small.
            self.actor.mix_precision(hyperparams.minibatch_size, device, exact_outputs=True)
            self.critic.mix_precision(hyperparams.minibatch_size, device)
        self.normalizer = Normalizer(env.observation_size, device)
        self.scale_rewards = RewardScaler(env.count, agent.gamma, device)
        self.last_observations: Tensor | None = None

        rate = agent.learning_rate
        if agent.schedule == "adaptive":
            rate = min(rate, MAX_ADAPTIVE_RATE)
        parameters = self.actor.parameters + self.distribution.parameters + self.critic.parameters
        self.optimizer = Adam(parameters, rate, device, epsilon=1e-5, max_norm=agent.gradient_clip)
        self.captured = Captured()
        normalizer = self.normalizer if agent.actor_input_normalization else None
        self.acting = Acting(self.actor, normalizer, to_actions, self.collector.observation)

    def policy(self) -> Policy:
        self.optimizer.check_finite()
        return deepcopy(self.acting.policy())

    @torch.inference_mode()
    def advance(self) -> None:
        """One rollout, shortened if the run ends first, and the epochs on it."""
        self.optimizer.check_finite()  # only now, so that a GPU is not waited for in here
        runner, count = self.hyperparams.runner_kwargs, self.hyperparams.environments
        if self.agent.schedule == "linear":
            remaining = 1 - self.steps / runner.total_steps
            self.optimizer.rate.fill_(self.agent.learning_rate * remaining)
        # The statistics move only here, so that one policy acts, learns and is evaluated.
        if self.last_observations is not None:
            self.normalizer.update(self.last_observations)

        length = self.hyperparams.next_rollout_length(self.steps)
        noise = self.distribution.noise(self.random, (length, count, self.action_size))
        rollout = self.collector.collect(self.acting.actor(), noise).to(self.device)
        self.steps += length * count
        if self.agent.actor_input_normalization or self.agent.critic_input_normalization:
            self.last_observations = rollout.observations

        batch = self.prepare(rollout)
        for _ in range(self.agent.epoch_count):
            for minibatch in self.shuffle(batch):
                self.captured(self.update, minibatch)

    def prepare(self, rollout: Rollout[Tensor]) -> Batch:
        """Turn a rollout into advantages and returns, and note what the networks say now."""
        agent = self.agent

        def flat(x: Tensor, *, normalize: bool = False) -> Tensor:
            return (self.normalizer(x) if normalize else x).view(1, -1, x.shape[-1])

        actor_inputs = flat(rollout.observations, normalize=agent.actor_input_normalization)
        critic_inputs = flat(rollout.observations, normalize=agent.critic_input_normalization)
        values = self.critic(critic_inputs).view_as(rollout.rewards)
        # A next observation is the next step's own, except at an episode's or the rollout's end.
        next_values, unseen = values.roll(-1, 0), (rollout.ended & ~rollout.terminated)[..., 0]
        unseen[-1] = True
        last = flat(rollout.next_observations[unseen], normalize=agent.critic_input_normalization)
        next_values[unseen] = self.critic(last)[0]
        if agent.reward_normalization:
            rollout = rollout._replace(rewards=self.scale_rewards(rollout))
        advantages = generalized_advantages(
            rollout, values, next_values, agent.gamma, agent.gae_lambda
        )

        outputs, samples = flat(rollout.outputs), flat(rollout.samples)
        self.distribution.remember()
        return Batch(
            actor_inputs,
            critic_inputs,
            samples,
            old_outputs=outputs,
            old_log_probs=self.distribution.log_prob(outputs, samples),
            old_values=flat(values),
            advantages=flat(advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8),
            returns=flat(values + advantages),
        )

    def shuffle(self, batch: Batch) -> list[Batch]:
        """One epoch's minibatches. A shortened rollout gives fewer of them, not smaller ones."""
        size = min(self.hyperparams.minibatch_size, self.hyperparams.runner_kwargs.total_steps)
        total = batch.samples.shape[1]
        count = min(self.agent.batch_count, total // size)
        order = torch.from_numpy(self.random.permutation(total)[: count * size])
        order = order.to(self.device, non_blocking=True)
        columns = (x[0].index_select(0, order).view(count, 1, size, x.shape[-1]) for x in batch)
        return [Batch(*parts) for parts in zip(*(x.unbind() for x in columns), strict=True)]

    def update(self, batch: Batch) -> None:
        """One step down the gradient of

            − mean(min(ratio × advantage, clip(ratio) × advantage))
            + value_coeff × mean(max((value − return)², (clip(value) − return)²))
            − entropy_coeff × mean(entropy)

        A clipped term is constant, so wherever it wins the gradient is zero.
        """
        agent, clip, size = self.agent, self.agent.clip_ratio, batch.samples.shape[1]

        outputs = self.actor(batch.actor_inputs)
        if agent.schedule == "adaptive":
            self.adapt_rate(self.distribution.kl(batch.old_outputs, outputs))
        ratio = self.distribution.log_prob(outputs, batch.samples).sub_(batch.old_log_probs).exp_()
        gain = ratio * batch.advantages
        clipped = ratio.clamp_(1 - clip, 1 + clip).mul_(batch.advantages) < gain
        log_prob_grad = gain.masked_fill_(clipped, 0).div_(-size)
        self.actor.backward(self.distribution.backward(log_prob_grad, -agent.entropy_coeff))

        values = self.critic(batch.critic_inputs)
        error = values - batch.returns
        if agent.value_clipping:
            held = values.clamp(batch.old_values - clip, batch.old_values + clip)
            error.masked_fill_(held.sub_(batch.returns).abs_() > error.abs(), 0)
        self.critic.backward(error.mul_(2 * agent.value_coeff / size))

        self.optimizer.step()

    def adapt_rate(self, kl: Tensor) -> None:
        """Slow down above twice the target KL, and speed up below half of it."""
        rate, target = self.optimizer.rate, self.agent.target_kl
        slower = (rate / 1.5).clamp_(min=MIN_ADAPTIVE_RATE)
        faster = (rate * 1.5).clamp_(max=MAX_ADAPTIVE_RATE)
        timid = (kl > KL_ROUNDING) & (kl < target / 2)
        rate.copy_(torch.where(kl > 2 * target, slower, torch.where(timid, faster, rate)))
