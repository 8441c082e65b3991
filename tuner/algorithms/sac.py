"""Soft Actor-Critic (Haarnoja et al., 2018), with n-step returns and a delayed actor."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from gymnasium.spaces import Box, flatdim
from torch import Tensor

from tuner.algorithms.replay import ReplayBuffer
from tuner.algorithms.rollout import Collector, Explore, Reward, Rollout
from tuner.capture import Captured
from tuner.config.sac import SoftHyperparams
from tuner.envs import VectorEnv
from tuner.networks.acting import Acting
from tuner.networks.distributions import SquashedGaussian
from tuner.networks.mlp import MLP
from tuner.networks.normalizer import Normalizer
from tuner.networks.optimizer import Adam, Parameter
from tuner.networks.policy import ContinuousActions, Floats, Layer, Policy

TWINS = 2
DRAWN_TOGETHER = 16
"""Updates whose random numbers are drawn in one call."""


class Draw(NamedTuple):
    """All that is random in an update."""

    tickets: Tensor
    """(B,). For transitions from the replay buffer."""
    noise: Tensor
    """(1, A, 2B). For actions on their observations, and then on their next ones."""


def endless_draws(seed: int, size: int, action_size: int, device: torch.device) -> Iterator[Draw]:
    generator = torch.Generator(device).manual_seed(seed)
    shape = DRAWN_TOGETHER, 1, action_size, 2 * size
    while True:
        tickets = torch.randint(2**62, (DRAWN_TOGETHER, size), generator=generator, device=device)
        yield from map(Draw, tickets, torch.randn(shape, generator=generator, device=device))


class SAC:
    def __init__(
        self,
        hyperparams: SoftHyperparams,
        env: VectorEnv,
        seed: int,
        device: torch.device,
        reward: Reward | None = None,
    ) -> None:
        self.hyperparams, self.device, self.steps, self.updates = hyperparams, device, 0, 0
        self.agent = agent = hyperparams.agent_kwargs
        self.random = np.random.default_rng(seed)
        env_seed, weight_seed, batch_seed = self.random.integers(2**63, size=3).tolist()
        self.collector = Collector(env, env_seed, reward)

        space, self.action_size = cast(Box, env.action_space), flatdim(env.action_space)
        sizes = env.observation_size, self.action_size
        to_actions = ContinuousActions.within(space.low, space.high, scale=agent.action_scaling)
        self.draws = endless_draws(batch_seed, agent.batch_size, self.action_size, device)
        self.distribution = SquashedGaussian()
        self.normalizer = Normalizer(env.observation_size, device)
        self.buffer = ReplayBuffer(
            hyperparams.kept_transitions, *sizes, agent.gamma, agent.return_steps, device
        )

        generator = torch.Generator().manual_seed(weight_seed)
        actor_sizes = [env.observation_size, *agent.actor_hidden_dims, 2 * self.action_size]
        critic_sizes = [sum(sizes), *agent.critic_hidden_dims, 1]
        self.actor = MLP(actor_sizes, agent.actor_activations, 0.01, generator)
        self.critics = MLP(
            critic_sizes,
            agent.critic_activations,
            1.0,
            generator,
            TWINS,
            layer_norm=agent.critic_layer_norm,
        )
        if agent.mixed_precision:
            self.actor.mix_precision(agent.batch_size, device)
            self.critics.mix_precision(agent.batch_size, device)
        self.targets = deepcopy(self.critics)
        self.target_weights = Parameter.holding(self.targets.parameters, device)
        self.log_alpha = Parameter(torch.tensor(agent.alpha).log())
        given = agent.target_entropy
        self.last_entropy = float(-self.action_size if given is None else given)
        self.target_entropy = torch.full((), self.last_entropy, device=device)

        self.actor_optimizer = Adam(self.actor.parameters, agent.actor_lr, device)
        self.critic_optimizer = Adam(self.critics.parameters, agent.critic_lr, device)
        self.alpha_optimizer = Adam([self.log_alpha], agent.alpha_lr, device)
        self.captured = Captured()
        normalizer = self.normalizer if agent.actor_input_normalization else None
        self.acting = Acting(self.actor, normalizer, to_actions, self.collector.observation)

    def policy(self) -> Policy:
        """tanh of the actor's means."""
        self.actor_optimizer.check_finite()
        self.critic_optimizer.check_finite()
        actor, size = deepcopy(self.acting.policy()), self.action_size
        *hidden, (weight, bias, _) = actor.layers
        return replace(actor, layers=[*hidden, Layer(weight[:, :size].copy(), bias[:size], "tanh")])

    @torch.inference_mode()
    def advance(self) -> None:
        """One rollout, shortened if the run ends first, and its share of updates."""
        self.learn_from(self.collector.collect(self.acting.actor(), *self.exploration()))

    def exploration(self) -> tuple[Floats, Explore]:
        """The next rollout's noise, (T, N, A), and how it makes samples."""
        length = self.hyperparams.next_rollout_length(self.steps)
        shape = (length, self.hyperparams.environments, self.action_size)
        if self.steps < self.agent.learning_starts and self.agent.warmup_actions == "uniform":
            return self.random.uniform(-1, 1, shape).astype(np.float32), lambda _, noise: noise
        return self.random.standard_normal(shape, np.float32), self.distribution.explore

    def learn_from(self, rollout: Rollout[Any]) -> None:
        agent, start = self.agent, self.steps
        self.follow_schedules(remaining=1 - start / self.hyperparams.runner_kwargs.total_steps)
        self.steps += rollout.size
        if agent.actor_input_normalization or agent.critic_input_normalization:
            self.normalizer.update(
                torch.asarray(rollout.observations, device=self.device, copy=True)
            )
        rewards = rollout.rewards
        if agent.reward_floor is not None:
            rewards = rewards.clip(min=agent.reward_floor)
        self.buffer.add(rollout._replace(rewards=rewards * agent.reward_scale))

        if self.steps >= agent.learning_starts:
            for _ in range(self.hyperparams.updates_between(start, self.steps)):
                self.updates += 1
                self.captured(self.update, next(self.draws), self.updates % agent.actor_delay == 0)

    def follow_schedules(self, remaining: float) -> None:
        agent = self.agent
        if agent.schedule == "linear":
            self.actor_optimizer.rate.fill_(agent.actor_lr * remaining)
            self.critic_optimizer.rate.fill_(agent.critic_lr * remaining)
        if (first := agent.initial_target_entropy) is not None:
            self.target_entropy.fill_(self.last_entropy + remaining * (first - self.last_entropy))

    def update(self, draw: Draw, actor_is_due: bool) -> None:
        agent, size, alpha = self.agent, self.agent.batch_size, self.log_alpha.value.exp()
        batch, noise = self.buffer[draw.tickets], draw.noise
        inputs, critic_inputs = self.inputs(
            torch.cat([batch.observations, batch.next_observations], 1)
        )
        states, next_states = critic_inputs.chunk(2, 1)

        # One pass of the actor serves both losses, since the critics' step does not change it.
        if not actor_is_due:
            inputs, noise = inputs[:, size:], noise[..., size:]
        actions, log_probs = self.distribution.sample(self.actor(inputs), noise)

        next_values = torch.minimum(
            *self.targets(_paired(next_states, actions[:, -size:])).chunk(2)
        )
        next_values.addcmul_(log_probs[:, -size:], alpha, value=-1)
        self.update_critics(
            states, batch.actions, batch.rewards.addcmul(batch.discounts, next_values)
        )
        if actor_is_due:
            self.update_actor(states, actions[:, :size], alpha)
            if agent.auto_alpha:
                self.update_alpha(log_probs[:, :size])
        self.target_weights.follow(self.critic_optimizer.whole, agent.tau)

    def update_critics(self, states: Tensor, actions: Tensor, returns: Tensor) -> None:
        """One step down the gradient of each critic's ½ mean((Q(s, a) − return)²)."""
        errors = self.critics(_paired(states, actions)) - returns
        self.critics.backward(errors.div_(self.agent.batch_size))
        self.critic_optimizer.step()

    def update_actor(self, states: Tensor, actions: Tensor, alpha: Tensor) -> None:
        """One step down the gradient of mean(α log π(a | s) − min Q(s, a)), with a ~ π(s)."""
        size = self.agent.batch_size
        values = self.critics(_paired(states, actions))
        # The lower twin takes the whole gradient, or half of it in a tie.
        lead = torch.sub(*values.chunk(2)).sign_()
        value_grad = torch.cat([lead, -lead]).sub_(1).div_(2 * size)
        action_grad = self.critics.input_gradient(value_grad, states.shape[2]).sum(0, keepdim=True)
        self.actor.backward(self.distribution.backward(action_grad, alpha / size))
        self.actor_optimizer.step()

    def update_alpha(self, log_probs: Tensor) -> None:
        """One step down the gradient of −log α × mean(log π + target entropy)."""
        entropy = log_probs.sum().div_(-self.agent.batch_size)
        torch.sub(entropy, self.target_entropy, out=self.log_alpha.grad)
        self.alpha_optimizer.step()

    def inputs(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The observations as the actor takes them, and as the critics do."""
        actor, critic = self.agent.actor_input_normalization, self.agent.critic_input_normalization
        normalized = self.normalizer(observations) if actor or critic else observations
        return normalized if actor else observations, normalized if critic else observations


def _paired(observations: Tensor, actions: Tensor) -> Tensor:
    return torch.cat([observations, actions], 2)
