import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import torch

import presets
from tuner.config import MODELS, model_for
from tuner.demonstrations import Demonstrations

DEFAULTS = {
    algo: json.loads((Path(presets.__file__).parent / algo / "default.json").read_text())
    for algo in MODELS
}
DEFAULT = DEFAULTS["ppo"]
GPU = pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=GPU)]
needs_warp = pytest.mark.skipif(not find_spec("mujoco_warp"), reason="Warp is not installed")
PLAIN = {"tanh": torch.tanh, "relu": torch.relu, "elu": torch.nn.ELU(), "sigmoid": torch.sigmoid}
PLAIN["linear"] = torch.nn.Identity()
WITH_TOYS = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
TASKS = ["Hopper", "HalfCheetah", "Walker2d", "Ant", "Swimmer", "Humanoid"]


def on_gpu(test):
    return GPU[0](GPU[1](test))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until_idle(pool):
    events = []
    while pool.tickets:
        events.append(pool.next_event())
    return events


def hyperparams(algo="ppo", **changes):
    return model_for(algo).parse(DEFAULTS[algo]["hyperparams"]).with_values(changes)


def demonstrations(*episodes, terminated=False):
    """Each episode is its observations, (T, ·), and ranks above the one before."""
    observations = np.concatenate(episodes, dtype=np.float32)
    return Demonstrations(
        observations,
        np.zeros((len(observations), 1), np.float32),
        np.array([len(episode) for episode in episodes]),
        np.full(len(episodes), terminated),
        np.arange(len(episodes)),
    )


def leaves_of(parameters):
    return {p: p.value.clone().requires_grad_() for p in parameters}


def plain_forward(mlp, leaves, x):
    """`mlp` in ordinary torch, on `leaves` in place of its parameters."""
    for layer in mlp.layers:
        x = x @ leaves[layer.weight] + leaves[layer.bias]
        if layer.layer_norm:
            x = torch.nn.functional.layer_norm(x, x.shape[-1:])
        x = PLAIN[layer.activation](x)
    return x


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


@contextmanager
def started(*args, output=subprocess.PIPE):
    process = subprocess.Popen(
        [sys.executable, "-m", "tuner", *map(str, args)],
        stdout=output,
        stderr=output,
        text=True,
        env=WITH_TOYS,
        # A shell's background jobs, which these tests may be, inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dashboard():
    """Gives a function that fetches from its API."""
    port = free_port()

    def fetch(path):
        return json.load(build_opener(ProxyHandler({})).open(f"{fetch.origin}/api/{path}"))

    fetch.origin = f"http://127.0.0.1:{port}"

    def answers():
        with suppress(OSError):
            return fetch("meta")

    with started("dashboard", "--port", port, output=subprocess.DEVNULL):
        eventually(answers)
        yield fetch
