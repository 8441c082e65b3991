"""SAC's hand-written update against the paper's losses, autograd and torch's own Adam."""

from itertools import chain

import pytest
import torch
from helpers import DEVICES, hyperparams, leaves_of, plain_forward
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributions import Normal, TanhTransform

from tuner.algorithms.sac import SAC, Draw
from tuner.envs import Recipe, make_env
from tuner.networks.distributions import SquashedGaussian

SIZE = 32


def warmed_up(device="cpu", env_id="Hopper-v4", **changes):
    small = {"actor_hidden_dims": [16, 16], "critic_hidden_dims": [16, 16], "batch_size": SIZE}
    config = hyperparams(
        "sac",
        **small
        | {"learning_starts": 10_000, "environment_count": 4, "num_steps_per_env": 50}
        | changes,
    )
    sac = SAC(config, make_env(Recipe(env_id), 4), 0, torch.device(device))
    sac.advance()
    return sac


class PlainSAC:
    def __init__(self, sac):
        self.sac, self.agent = sac, sac.agent
        groups = sac.actor.parameters, sac.critics.parameters, [sac.log_alpha]
        self.leaves = leaves_of(chain(*groups, sac.targets.parameters))
        rates = self.agent.actor_lr, self.agent.critic_lr, self.agent.alpha_lr
        self.actor_adam, self.critic_adam, self.alpha_adam = (
            torch.optim.Adam([self.leaves[p] for p in group], rate)
            for group, rate in zip(groups, rates, strict=True)
        )

    def act(self, observations, noise):
        if self.agent.actor_input_normalization:
            observations = self.sac.normalizer(observations)
        mean, log_std = plain_forward(self.sac.actor, self.leaves, observations).chunk(2, -1)
        normal = Normal(mean, log_std.clamp(-20, 2).exp())
        drawn = normal.mean + normal.stddev * noise.mT
        log_probs = normal.log_prob(drawn) - TanhTransform().log_abs_det_jacobian(drawn, None)
        return drawn.tanh(), log_probs.sum(-1, keepdim=True)

    def q(self, critics, observations, actions):
        if self.agent.critic_input_normalization:
            observations = self.sac.normalizer(observations)
        return plain_forward(critics, self.leaves, torch.cat([observations, actions], -1))

    def update(self, draw, actor_is_due):
        sac, batch, log_alpha = (
            self.sac,
            self.sac.buffer[draw.tickets],
            self.leaves[self.sac.log_alpha],
        )
        noise, next_noise = draw.noise.chunk(2, -1)
        with torch.no_grad():
            alpha = log_alpha.exp()
            actions, log_probs = self.act(batch.next_observations, next_noise)
            values = self.q(sac.targets, batch.next_observations, actions).amin(0)
            returns = batch.rewards + batch.discounts * (values - alpha * log_probs)
        errors = self.q(sac.critics, batch.observations, batch.actions) - returns
        descend(self.critic_adam, errors.square().mean(1).sum() / 2)
        if actor_is_due:
            actions, log_probs = self.act(batch.observations, noise)
            values = self.q(sac.critics, batch.observations, actions).amin(0)
            descend(self.actor_adam, (alpha * log_probs - values).mean())
            if self.agent.auto_alpha:
                target = -3 if self.agent.target_entropy is None else self.agent.target_entropy
                descend(self.alpha_adam, -log_alpha * (log_probs.detach() + target).mean())
        for target, critic in zip(sac.targets.parameters, sac.critics.parameters, strict=True):
            self.leaves[target].data.lerp_(self.leaves[critic].data, self.agent.tau)


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "changes",
    [
        {"critic_layer_norm": False, "actor_lr": 3e-3, "alpha_lr": 0.03},
        {"critic_layer_norm": True, "target_entropy": 9, "actor_input_normalization": False},
        {"auto_alpha": False, "critic_activations": "tanh", "critic_input_normalization": False},
    ],
    ids=["plain", "layer norm", "fixed temperature"],
)
def test_updates_match_autograd(changes, device):
    sac = warmed_up(
        device,
        initial_target_entropy=None,
        **{"schedule": "fixed", "tau": 0.3, "alpha": 0.5} | changes,
    )
    plain, generator = PlainSAC(sac), torch.Generator().manual_seed(0)
    for actor_is_due in [True, False, True, True, False, True]:
        places = torch.randint(200, (SIZE,), generator=generator)
        draw = Draw(places.to(device), torch.randn(1, 3, 2 * SIZE, generator=generator).to(device))
        sac.update(draw, actor_is_due)
        plain.update(draw, actor_is_due)
        for ours, theirs in plain.leaves.items():
            torch.testing.assert_close(ours.value, theirs.detach(), rtol=0, atol=5e-5)
            if theirs.grad is not None:
                torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=2e-5)


def test_the_schedules():
    sac = warmed_up(total_steps=800, schedule="linear", critic_lr=8e-4, initial_target_entropy=1)
    for rate, entropy in [(6e-4, 0), (4e-4, -1), (2e-4, -2)]:
        sac.advance()
        assert sac.critic_optimizer.rate.item() == pytest.approx(rate)
        assert sac.target_entropy.item() == entropy


def test_a_saturated_action_and_a_deviation_out_of_range():
    distribution = SquashedGaussian()
    outputs, noise = torch.tensor([[[30.0, 0.0], [0.0, 5.0]]]), torch.zeros(1, 1, 2)
    samples, log_probs = distribution.sample(outputs, noise)
    assert samples.flatten().tolist() == [1, 0]
    assert log_probs.flatten().tolist() == pytest.approx([57.6948, -2.9189], abs=1e-4)
    grad = distribution.backward(torch.zeros(1, 2, 1), torch.tensor(1.0))
    assert grad.flatten().tolist() == [2, -1, 0, 0]


def test_acting_draws_what_learning_draws():
    sac = warmed_up(learning_starts=0, actor_lr=0.01)
    observations = torch.linspace(-3, 3, 55).view(1, 5, 11)
    noise = torch.linspace(-2, 2, 15).view(1, 3, 5)
    outputs = sac.actor(sac.normalizer(observations))
    acted = sac.distribution.explore(
        sac.acting.policy().outputs(observations[0].numpy()), noise[0].T.numpy()
    )
    assert acted == pytest.approx(sac.distribution.sample(outputs, noise)[0][0].numpy(), abs=1e-5)
    means = outputs[0, :, :3].tanh().numpy()
    assert sac.policy().act(observations[0].numpy()) == pytest.approx(means, abs=1e-5)


def test_an_update_stays_on_its_device(monkeypatch):
    """Fake tensors refuse to mix devices, and to give their values to the host."""
    calls, env = [], make_env(Recipe("Hopper-v4"), 4)
    monkeypatch.setattr(torch, "_fused_adam_", lambda *args, **kwargs: calls.append((args, kwargs)))
    monkeypatch.setattr(torch, "Generator", lambda *device, real=torch.Generator: real())
    monkeypatch.setattr("tuner.algorithms.sac.Acting", lambda *args: None)  # it is the host's
    with FakeTensorMode(allow_non_fake_inputs=True), torch.device("cpu"):
        sac = SAC(hyperparams("sac", critic_layer_norm=True), env, 0, torch.device("meta"))
        places = torch.empty(256, dtype=torch.int64, device="meta")
        sac.update(Draw(places, torch.empty(1, 3, 512, device="meta")), True)
    tensors = [tensor for lists, options in calls for tensor in (*chain(*lists), options["lr"])]
    assert len(calls) == 3 and {tensor.device.type for tensor in tensors} == {"meta"}


def learned_values(env_id, kwargs, observations, **changes):
    settings = {"gamma": 0.8, "auto_alpha": False, "alpha": 0, "reward_scale": 1, "tau": 0.2}
    settings |= {"critic_hidden_dims": [32], "actor_hidden_dims": [8], "batch_size": 64}
    settings |= {"learning_starts": 0, "total_steps": 4000, "batch_count": 12, "schedule": "linear"}
    config = hyperparams(
        "sac", critic_lr=0.02, critic_input_normalization=False, **settings | changes
    )
    sac = SAC(config, make_env(Recipe(env_id, kwargs), 16), 0, torch.device("cpu"))
    while sac.steps < 4000:
        sac.advance()
    return sac.critics(torch.tensor([[[x, 0.0] for x in observations]])).mean(0).flatten().tolist()


@pytest.mark.parametrize("return_steps", [1, 3])
@pytest.mark.parametrize(
    ("env_id", "kwargs", "observations", "expected"),
    [
        ("toys:Constant-v0", {}, [1.0], [5]),
        ("toys:Constant-v0", {"lifetime": 1, "max_episode_steps": 1}, [1.0], [1]),
        ("toys:Doorway-v0", {}, [1.0, -1.0], [5, 4]),
    ],
    ids=["time limit", "real ending", "final observation"],
)
def test_values_bootstrap_through_time_limits_only(
    env_id, kwargs, observations, expected, return_steps
):
    values = learned_values(env_id, kwargs, observations, return_steps=return_steps)
    assert values == pytest.approx(expected, abs=0.1)


def test_the_floor_comes_before_the_scale():
    values = learned_values(
        "toys:Constant-v0", {"lifetime": 1}, [1.0], reward_floor=3, reward_scale=0.5
    )
    assert values == pytest.approx([1.5], abs=0.05)


DI_ENGINE = {
    "actor_delay": 1,
    "actor_input_normalization": False,
    "alpha": 0.2,
    "batch_size": 256,
    "critic_input_normalization": False,
    "critic_layer_norm": False,
    "gamma": 0.99,
    "initial_target_entropy": None,
    "learning_starts": 1024,
    "return_steps": 1,
    "reward_scale": 1,
    "schedule": "fixed",
    "tau": 0.005,
    "warmup_actions": "policy",
}


@pytest.mark.parametrize(
    ("env_id", "changes", "updates"),
    [
        (
            "BipedalWalker-v3",
            {
                "environment_count": 8,
                "num_steps_per_env": 8,
                "batch_count": 64,
                "reward_floor": -10,
            },
            64 + 64 + 48,  # the last cycle is cut short
        ),
        (
            "Ant-v4",
            {"environment_count": 1, "num_steps_per_env": 1, "batch_count": 1, "auto_alpha": False},
            113,
        ),
    ],
)
def test_di_engines_cycles(env_id, changes, updates):
    config = hyperparams("sac", total_steps=1136, **DI_ENGINE | changes)
    sac = SAC(
        config, make_env(Recipe(env_id), changes["environment_count"]), 0, torch.device("cpu")
    )
    while sac.steps < 1136:
        sac.advance()
    assert sac.updates == updates
    assert sac.buffer[torch.arange(1136)].rewards.min() >= -10
    assert (
        sac.log_alpha.value.exp().item() == pytest.approx(0.2)
    ) != config.agent_kwargs.auto_alpha


def test_acting_follows_learning_and_a_policy_stays_as_it_was():
    sac, observations = warmed_up(learning_starts=0, actor_lr=0.01), torch.ones(1, 11).numpy()
    policy = sac.policy()
    actions, outputs = policy.act(observations), sac.acting.policy().outputs(observations)
    sac.advance()
    assert policy.act(observations).tolist() == actions.tolist()
    assert sac.acting.policy().outputs(observations).tolist() != outputs.tolist()
