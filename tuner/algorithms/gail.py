"""GAIL (Ho and Ermon, 2016), with an absorbing state (Kostrikov et al., 2019)."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import one_hot, softplus

from tuner.algorithms.ppo import PPO
from tuner.algorithms.replay import Ring
from tuner.algorithms.rollout import Rollout, namespace_of
from tuner.capture import Captured
from tuner.config.gail import GAILHyperparams
from tuner.demonstrations import Demonstrations
from tuner.envs import ActionSpace, Step, VectorEnv
from tuner.envs.vector import Wrapper
from tuner.networks.mlp import MLP, relus
from tuner.networks.normalizer import Normalizer
from tuner.networks.optimizer import Adam

REMEMBERED_ENDINGS = 20
"""About so many of the generator's latest endings tell how often it ends."""


def gail(
    hyperparams: GAILHyperparams,
    env: VectorEnv,
    seed: int,
    device: torch.device,
    demos: Demonstrations,
) -> PPO:
    """PPO, which is paid for being taken for the expert."""
    discriminator = Discriminator(hyperparams, env.action_space, seed, device, demos)
    margin = hyperparams.agent_kwargs.stray_margin
    if margin is not None and not demos.terminated.any():
        env = Fenced(env, demos.observations, margin)
    return PPO(hyperparams, env, seed, device, discriminator)


class Fenced(Wrapper):
    """An episode really ends once an observed value strays far from all of the expert's.

    Where a fall ends nothing, most steps would be spent lying down, and paid little less than a
    clumsy step forward. The fence also takes in the first observations, wherever they lie.
    """

    def __init__(self, env: VectorEnv, seen: NDArray[np.float32], margin: float) -> None:
        super().__init__(env)
        self._seen, self._margin = np.stack([seen.min(0), seen.max(0)]), margin

    def reset(self, seed: int) -> Any:
        observation = super().reset(seed)
        seen = np.concatenate([self._seen, torch.asarray(observation).numpy(force=True)])
        low, high = seen.min(0), seen.max(0)
        reach = np.where(high > low, (0.5 + self._margin) * (high - low), np.inf)
        self._middle, self._reach = (
            namespace_of(observation).asarray(x, device=observation.device)
            for x in ((low + high) / 2, reach)
        )
        return observation

    def step(self, actions: NDArray[Any]) -> Step:
        observation, reward, terminated, truncated, final = self._env.step(actions)
        strayed = (abs(final - self._middle) > self._reach).any(1)
        observation = self.restart(strayed & ~(terminated | truncated), observation)
        return Step(observation, reward, terminated | strayed, truncated, final)


class Draw(NamedTuple):
    """All that is random in an update."""

    tickets: Tensor
    """(2, B). For the expert's transitions, and for the generator's."""
    noise: Tensor
    """(2B, observation_size + action_size)"""


class Discriminator:
    """A `Reward` that learns from each rollout, once it has paid for it."""

    def __init__(
        self,
        hyperparams: GAILHyperparams,
        action_space: ActionSpace,
        seed: int,
        device: torch.device,
        demos: Demonstrations,
    ) -> None:
        self.agent = agent = hyperparams.agent_kwargs
        self.action_space, self.device = action_space, device
        self.steps, self.total_steps = 0, hyperparams.runner_kwargs.total_steps
        weight_seed, batch_seed = np.random.default_rng([seed, 1]).integers(2**63, size=2).tolist()
        self.generator = torch.Generator(device).manual_seed(batch_seed)

        pairs = np.concatenate([demos.observations, demos.actions], axis=1)
        self.width = pairs.shape[1]
        self.expert = Ring(len(pairs), self.width, device)
        self.expert.add(pairs)
        self.replay = Ring(hyperparams.replay_capacity, self.width, device)
        self.ending = Ending(demos)

        sizes = [self.width, *agent.disc_hidden_dims, 1]
        self.network = MLP(sizes, relus(sizes), 0.01, torch.Generator().manual_seed(weight_seed))
        self.normalizer = Normalizer(self.width, device)
        self.optimizer = Adam(self.network.parameters, agent.disc_lr, device)
        is_expert = torch.arange(2 * agent.demo_batch_size, device=device) < agent.demo_batch_size
        self.labels = is_expert.float().view(1, -1, 1)
        self.captured = Captured()

    def __call__(self, rollout: Rollout[Any], actions: Any) -> Tensor:
        """−log(1 − D(s, a)), less what the absorbing state would pay."""
        agent, pairs = self.agent, self.pairs(rollout.observations, actions)
        self.replay.add(pairs)
        if agent.disc_input_normalization:
            self.normalizer.update(torch.cat([self.expert[self.tickets(len(pairs))], pairs]))
        rewards = softplus(self.network(self.inputs(pairs)[None])) - self.ending.reward(rollout)

        self.steps += rollout.size
        size, remaining = agent.demo_batch_size, max(0, 1 - self.steps / self.total_steps)
        spread = agent.disc_input_noise * remaining
        for _ in range(agent.n_disc_updates_per_round):
            shape = (2 * size, self.width if agent.disc_input_noise else 0)
            noise = torch.randn(shape, generator=self.generator, device=self.device)
            self.captured(self.update, Draw(self.tickets(2, size), noise.mul_(spread)))
        return rewards.view(rollout.rewards.shape)

    def update(self, draw: Draw) -> None:
        """One step down the gradient of the binary cross-entropy, with 1 for the expert."""
        inputs = self.inputs(
            torch.cat([self.expert[draw.tickets[0]], self.replay[draw.tickets[1]]])
        )
        if self.agent.disc_input_noise:
            inputs.add_(draw.noise)
        errors = self.network(inputs[None]).sigmoid().sub_(self.labels)
        self.network.backward(errors.div_(len(inputs)))
        self.optimizer.step()

    def pairs(self, observations: Any, actions: Any) -> Tensor:
        """(T × N, observation_size + action_size)"""
        observations, actions = (
            torch.asarray(x, device=self.device) for x in (observations, actions)
        )
        if isinstance(space := self.action_space, Discrete):
            actions = one_hot(actions.long() - int(space.start), int(space.n))
        return torch.cat([observations.flatten(0, 1), actions.reshape(len(actions), -1).float()], 1)

    def inputs(self, pairs: Tensor) -> Tensor:
        return self.normalizer(pairs) if self.agent.disc_input_normalization else pairs

    def tickets(self, *shape: int) -> Tensor:
        return torch.randint(2**62, shape, generator=self.generator, device=self.device)


class Ending:
    """The state that an episode stays in for ever once it has really ended.

    Were it worth nothing, GAIL's positive rewards would teach survival, whatever the expert did.
    It is one state, so its best discriminator needs no network: the odds are the ratio of how often
    the two sides reach it. A learner values an ending at zero, so that state's reward is taken off
    all others, which comes to the same.
    """

    def __init__(self, demos: Demonstrations) -> None:
        self._expert_rate = int(demos.terminated.sum()) / int(demos.lengths.sum())
        self._endings = self._steps = 0.0

    def reward(self, rollout: Rollout[Any]) -> float:
        """Call it once per rollout."""
        if not self._expert_rate:
            return 0.0
        endings = int(rollout.terminated.sum())
        # Old steps also fade while the generator never ends, at the pace of the expert's endings.
        kept = math.exp(-max(endings, self._expert_rate * rollout.size) / REMEMBERED_ENDINGS)
        self._endings = kept * self._endings + endings
        self._steps = kept * self._steps + rollout.size
        return math.log1p(self._expert_rate * self._steps / (self._endings + 1))
