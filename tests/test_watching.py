"""Videos, and TensorBoard's logs."""

import os
import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pytest

import tuner


def evaluate(*flags, **env):
    env = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "MUJOCO_GL")} | env
    command = [sys.executable, "-m", "tuner", "evaluate", "policy", "--episodes=1", *flags]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(("env", "seconds"), [("Hopper-v4", 0.16), ("Pendulum-v1", 0.7)])
def test_an_episode_is_filmed_at_its_true_speed_with_no_display(env, seconds):
    tuner.train(env, steps=32, env_args={"max_episode_steps": 20}, out="policy")
    done = evaluate("--video=films/out.mp4")
    assert (done.returncode, done.stderr) == (0, "")
    with imageio.get_reader("films/out.mp4") as video:
        frames = list(video.iter_data())
        assert len(frames) / video.get_meta_data()["fps"] == pytest.approx(seconds, abs=0.05)
    assert frames[0].std() > 10 and not np.array_equal(frames[0], frames[-1])
    assert [path.name for path in Path("films").iterdir()] == ["out.mp4"]


def test_without_opengl_it_says_what_to_install():
    tuner.train("Hopper-v4", steps=32, env_args={"max_episode_steps": 5}, out="policy")
    done = evaluate("--video=out.mp4", MUJOCO_GL="egl", __EGL_VENDOR_LIBRARY_FILENAMES="absent")
    assert done.returncode == 2 and "apt install libosmesa6" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["policy"]


def test_what_cannot_be_filmed_is_refused(cli):
    tuner.train("toys:Aim-v0", steps=32, out="policy")
    Path("old.mp4").touch()
    for name, cause in [("old.mp4", "--force"), ("a.txt", ".mp4"), ("a.mp4", "no render mode")]:
        assert cause in cli("evaluate", "policy", "--video", name, status=2).err


def test_tensorboard_reads_the_curve():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    curve = tuner.train("toys:Aim-v0", steps=5000, tensorboard="logs")["curve"]
    logged = events.EventAccumulator("logs").Reload().Tensors("return")
    assert [event.step for event in logged] == list(range(500, 5001, 500))
    assert [event.tensor_proto.float_val[0] for event in logged] == pytest.approx(curve)
