"""The hand-written update against the paper's loss, autograd and torch's own Adam."""

from itertools import chain

import numpy as np
import pytest
import torch
from helpers import DEVICES, PLAIN, hyperparams, plain_forward
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributions import Categorical, Independent, Normal, kl_divergence

from tuner.algorithms.ppo import PPO, Batch
from tuner.envs import Recipe, make_env


def learner_and_batch(env_id="Hopper-v4", device="cpu", **changes):
    config = hyperparams(**{"environment_count": 4, "num_steps_per_env": 32} | changes)
    env = make_env(Recipe(env_id), 4)
    ppo = PPO(config, env, 0, torch.device(device))
    ppo.normalizer.update(
        torch.linspace(-1, 2, 2 * env.observation_size, device=device).view(2, -1)
    )
    noise = ppo.distribution.noise(ppo.random, (32, 4, ppo.action_size))
    rollout = ppo.collector.collect(ppo.policy(), noise).to(ppo.device)
    return ppo, ppo.prepare(rollout)


class PlainPPO:
    def __init__(self, ppo, batch):
        self.ppo, self.agent = ppo, ppo.agent
        order = ppo.actor.parameters + ppo.distribution.parameters + ppo.critic.parameters
        self.leaves = {p: p.value.clone().requires_grad_() for p in order}
        self.optimizer = torch.optim.Adam(self.leaves.values(), ppo.agent.learning_rate, eps=1e-5)
        self.actions = batch.samples if ppo.distribution.parameters else batch.samples.argmax(-1)
        with torch.no_grad():
            self.old = self.distribution(batch)
        self.clipped = set()

    def distribution(self, batch):
        outputs = plain_forward(self.ppo.actor, self.leaves, batch.actor_inputs)
        if not self.ppo.distribution.parameters:
            return Categorical(logits=outputs)
        return Independent(Normal(outputs, self.leaves[self.ppo.distribution.log_std].exp()), 1)

    def update(self, batch):
        agent, clip, new = self.agent, self.agent.clip_ratio, self.distribution(batch)
        self.kl = kl_divergence(self.old, new).mean().item()
        ratio = (new.log_prob(self.actions) - self.old.log_prob(self.actions)).exp()[..., None]
        gain = torch.min(
            ratio * batch.advantages, ratio.clamp(1 - clip, 1 + clip) * batch.advantages
        )
        values = plain_forward(self.ppo.critic, self.leaves, batch.critic_inputs)
        errors = (values - batch.returns) ** 2
        if agent.value_clipping:
            held = batch.old_values + (values - batch.old_values).clamp(-clip, clip)
            errors = torch.max(errors, (held - batch.returns) ** 2)
        loss = agent.value_coeff * errors.mean() - gain.mean()
        self.optimizer.zero_grad()
        (loss - agent.entropy_coeff * new.entropy().mean()).backward()
        nn.utils.clip_grad_norm_(self.leaves.values(), agent.gradient_clip)
        self.optimizer.step()
        self.clipped |= {"ratio"} if ((ratio - 1).abs() > clip).any() else set()
        self.clipped |= {"value"} if ((values - batch.old_values).abs() > clip).any() else set()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("env_id", ["Hopper-v4", "CartPole-v1"])
@pytest.mark.parametrize(
    "changes",
    [
        {"value_clipping": False, "gradient_clip": 1e6},
        {"value_clipping": True, "gradient_clip": 0.1, "value_coeff": 0.9},
        {"actor_activations": "relu", "critic_activations": "elu", "critic_hidden_dims": [9, 8, 7]},
        {"actor_activations": ["elu", "sigmoid", "tanh"], "actor_input_normalization": False},
    ],
    ids=["unclipped", "clipped", "deep", "mixed"],
)
def test_updates_match_autograd(env_id, changes, device):
    settings = {
        "schedule": "fixed",
        "learning_rate": 3e-3,
        "entropy_coeff": 0.05,
        "clip_ratio": 0.02,
    }
    ppo, batch = learner_and_batch(env_id, device, **settings | changes)
    plain = PlainPPO(ppo, batch)
    for _ in range(8):
        kl = ppo.distribution.kl(batch.old_outputs, ppo.actor(batch.actor_inputs))
        ppo.update(batch)
        plain.update(batch)
        assert kl.item() == pytest.approx(plain.kl, rel=1e-3, abs=1e-6)
        for ours, theirs in plain.leaves.items():
            torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=2e-5)
            torch.testing.assert_close(ours.value, theirs.detach(), rtol=0, atol=5e-5)
    assert plain.clipped == {"ratio", "value"}


@pytest.mark.parametrize("activation", PLAIN)
def test_the_numpy_policy_is_the_torch_actor(activation):
    ppo, _ = learner_and_batch(actor_activations=activation)
    observations = torch.linspace(-30, 30, 55).view(1, 5, 11)
    expected = ppo.actor(ppo.normalizer(observations))[0]
    np.testing.assert_allclose(ppo.policy().outputs(observations[0].numpy()), expected, atol=1e-5)


@pytest.mark.parametrize("env_id", ["Hopper-v4", "CartPole-v1"])
def test_an_update_stays_on_its_device(env_id, monkeypatch):
    """Fake tensors refuse to mix devices, and to give their values to the host."""
    config = hyperparams(schedule="adaptive", value_clipping=True, environment_count=4)
    _, batch = learner_and_batch(env_id)
    calls = []  # Adam's kernel has no fake, so its arguments are checked instead
    monkeypatch.setattr(torch, "_fused_adam_", lambda *args, **kwargs: calls.append((args, kwargs)))
    monkeypatch.setattr("tuner.algorithms.ppo.Acting", lambda *args: None)  # it is the host's
    with FakeTensorMode(allow_non_fake_inputs=True):
        ppo = PPO(config, make_env(Recipe(env_id), 4), 0, torch.device("meta"))
        ppo.distribution.remember()
        ppo.update(Batch(*(torch.empty(x.shape, device="meta") for x in batch)))
    [(lists, options)] = calls
    tensors = [*chain(*lists), options["lr"], options["grad_scale"]]
    assert {tensor.device.type for tensor in tensors} == {"meta"}


@pytest.mark.parametrize(
    ("rate", "kl", "expected"),
    [
        (3e-3, 0.021, 2e-3),
        (3e-3, 0.019, 3e-3),
        (3e-3, 0.006, 3e-3),
        (3e-3, 0.004, 4.5e-3),
        (3e-3, 0.0, 3e-3),
        (9e-3, 0.001, 1e-2),
        (1.2e-5, 1.0, 1e-5),
        (0.88, 0.01, 1e-2),
    ],
)
def test_the_adaptive_rate(rate, kl, expected):
    ppo, _ = learner_and_batch(schedule="adaptive", target_kl=0.01, learning_rate=rate)
    ppo.adapt_rate(torch.tensor(kl))
    assert ppo.optimizer.rate.item() == pytest.approx(expected)


@pytest.mark.parametrize(("schedule", "expected"), [("linear", [8, 6, 4, 2]), ("fixed", [8] * 4)])
def test_the_other_schedules(schedule, expected):
    ppo, _ = learner_and_batch(schedule=schedule, learning_rate=8e-4, total_steps=4 * 128)
    for rate in expected:
        ppo.advance()
        assert ppo.optimizer.rate.item() == pytest.approx(rate * 1e-4)


def test_an_epoch_is_one_shuffle_without_the_remainder():
    ppo, batch = learner_and_batch(batch_count=5)
    numbered = batch._replace(returns=torch.arange(128.0).view(1, 128, 1))
    minibatches = ppo.shuffle(numbered)
    rows = torch.cat([m.returns.flatten() for m in minibatches]).long()
    assert [m.samples.shape[1] for m in minibatches] == [25] * 5
    assert len(rows.unique()) == 125
    assert torch.equal(torch.cat([m.samples for m in minibatches], 1), batch.samples[:, rows])
