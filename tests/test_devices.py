"""Who gets a GPU, on machines that are only described, and what a real one does with its share."""

import numpy as np
import pytest
import torch
from helpers import DEVICES, GPU, hyperparams, on_gpu
from scripted import stored

import tuner
from tuner.algorithms import LEARNERS
from tuner.algorithms.gail import Fenced
from tuner.envs import Recipe, Step, make_env
from tuner.errors import InputError
from tuner.study.defining import define
from tuner.study.seating import default_workers
from tuner.training.devices import device_for
from tuner.training.job import Findings, Job

GB = 10**9


@pytest.fixture
def devices(monkeypatch):
    """The device of each of six seats."""

    def of(device, algo="sac", gpus=(80, 80), row=100, physics="auto", **changes):
        memories = {f"cuda:{index}": size * GB for index, size in enumerate(gpus)}
        monkeypatch.setattr("tuner.training.devices._visible_gpus", lambda: memories)
        config, chosen = hyperparams(algo, **changes), []
        for seat in range(6):
            monkeypatch.setenv("TUNER_SEAT", str(seat))
            chosen.append(device_for(Job("", algo, {}, 0, device, physics=physics), config, row))
        return " ".join(chosen).replace("cuda:", "")

    return of


def test_a_named_device_is_everyones(devices):
    assert devices("cpu") == "cpu cpu cpu cpu cpu cpu"
    assert devices("cuda") == devices("auto", physics="warp") == "0 1 0 1 0 1"
    assert devices("cuda:1") == "1 1 1 1 1 1"


def test_auto_gives_each_gpu_what_it_has_time_for(devices):
    assert devices("auto") == "0 1 0 1 cpu cpu"
    assert devices("auto", "ppo", actor_hidden_dims=[256, 256], batch_count=4) == "0 1 0 1 0 1"


def test_auto_stays_within_memory(devices):
    assert devices("auto", gpus=(8, 3), row=60_000) == "0 cpu cpu cpu cpu cpu"


def test_auto_leaves_a_run_on_the_cpu_unless_it_would_gain(devices):
    alone = "cpu cpu cpu cpu cpu cpu"
    assert devices("auto", gpus=()) == devices("auto", total_steps=3000) == alone
    assert devices("auto", "ppo", actor_hidden_dims=[8], critic_hidden_dims=[8]) == alone


def test_a_missing_gpu_is_named(devices):
    with pytest.raises(InputError, match="last visible GPU is cuda:1"):
        devices("cuda:2")
    with pytest.raises(InputError, match="--physics warp needs a GPU"):
        devices("auto", gpus=(), physics="warp")


@pytest.mark.parametrize(
    ("gpus", "needs_gpu", "physics", "workers"),
    [
        ([], False, "auto", 16),
        ([80, 80], False, "auto", 18),
        ([4, 80], True, "auto", 6),
        ([80, 80], True, "warp", 4),
    ],
)
def test_the_number_of_workers(monkeypatch, gpus, needs_gpu, physics, workers):
    monkeypatch.setattr("tuner.machine.usable_cores", lambda: 16)
    findings = Findings({}, 100, 100 * GB, [size * GB for size in gpus], needs_gpu)
    assert default_workers(define(["Hopper-v4"], "ppo", physics=physics), [findings]) == workers


class InTensors:
    """An environment as physics on the device would present it."""

    def __init__(self, env, device):
        self.env, self.device = env, device

    def __getattr__(self, name):
        return getattr(self.env, name)

    def reset(self, seed):
        return torch.tensor(self.env.reset(seed), device=self.device)

    def step(self, actions):
        assert actions.device.type == self.device
        step = self.env.step(actions.numpy(force=True))
        return Step(*(torch.tensor(part, device=self.device) for part in step))

    def restart(self, *tensors):
        arrays = (tensor.numpy(force=True) for tensor in tensors)
        return torch.tensor(self.env.restart(*arrays), device=self.device)


@pytest.mark.parametrize("device", DEVICES)
def test_gails_fence_stands_among_tensors(device):
    corridor = InTensors(make_env(Recipe("toys:Corridor-v0"), 2), device)
    env = Fenced(corridor, np.float32([[-0.3], [0.3]]), margin=0.5)
    env.reset(0)
    ends = sum(env.step(torch.tensor([[1.0], [0.0]], device=device)).terminated for _ in range(15))
    assert ends[0] >= 3 and ends[1] == 0


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_learning_from_tensors_is_learning_from_arrays(algo, device):
    sac = {"learning_starts": 64, "reward_floor": -3, "mixed_precision": False}
    changes = sac if algo == "sac" else {"batch_count": 2}
    config = hyperparams(algo, environment_count=4, num_steps_per_env=8, **changes)

    def learned(wrap):
        env = wrap(make_env(Recipe("Pendulum-v1", {"max_episode_steps": 5}), 4))
        learner = LEARNERS[algo](config, env, 0, torch.device(device))
        start = learner.policy().layers[0].weight
        for _ in range(3):
            learner.advance()
        return learner.policy().layers[0].weight - start

    ours, plain = learned(lambda env: InTensors(env, device)), learned(lambda env: env)
    assert np.linalg.norm(ours - plain) < 0.01 * np.linalg.norm(plain)


@on_gpu
@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_no_update_waits_for_the_host(algo):
    changes = {"schedule": "adaptive"} if algo == "ppo" else {"learning_starts": 0}
    config = hyperparams(algo, environment_count=4, **changes)
    learner = LEARNERS[algo](config, make_env(Recipe("Hopper-v4"), 4), 0, torch.device("cuda"))
    learner.advance()
    captured, calls = learner.captured, []

    def strictly(*args):
        torch.cuda.set_sync_debug_mode("error")
        try:
            calls.append(captured(*args))
        finally:
            torch.cuda.set_sync_debug_mode("default")

    learner.captured = strictly
    learner.advance()
    assert len(calls) == {"ppo": 80, "sac": 8}[algo]


@on_gpu
def test_many_environments_act_on_the_gpu_as_the_policy_would():
    config = hyperparams(environment_count=256, num_steps_per_env=2, actor_hidden_dims=[256, 256])
    ppo = LEARNERS["ppo"](config, make_env(Recipe("Hopper-v4"), 256), 0, torch.device("cuda"))
    for _ in range(3):
        ppo.advance()
    actor, seen = ppo.acting.actor(), ppo.collector.observation.astype("float32")
    assert actor is not ppo.acting.policy()
    with torch.inference_mode():
        assert actor.outputs(seen) == pytest.approx(ppo.policy().outputs(seen), abs=1e-4)


@pytest.mark.parametrize("algo", [pytest.param(algo, marks=GPU) for algo in ("ppo", "sac")])
def test_trials_share_a_gpu_and_replay_on_it(algo):
    seeds = {"confirm_seeds": 1, "test_seeds": 1}
    tuner.tune("Hopper-v4", algo=algo, steps=5000, trials=6, workers=4, device="cuda", **seeds)
    for trial in stored(f"{algo}-Hopper-v4").trials[:3]:
        assert trial.progress.device.startswith("cuda:")
        again = tuner.train(
            "Hopper-v4", algo=algo, preset=trial.hyperparams, seed=trial.seeds[0], device="cuda"
        )
        assert tuple(again["curve"][: len(trial.progress.curve)]) == trial.progress.curve


@on_gpu
def test_running_out_of_gpu_memory_costs_one_trial():
    result = tuner.tune(
        "toys:Aim-v0",
        study="study",
        steps=2000,
        trials=4,
        workers=1,
        device="cuda",
        confirm_seeds=1,
        test_seeds=1,
        wrappers=["toys:Greedy"],
    )
    assert result["trials"]["diverged"] == 1 and result["winner"]
