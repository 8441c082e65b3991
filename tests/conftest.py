import fcntl
import signal
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from hypothesis import settings

torch.set_num_threads(1)  # as in training
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
if find_spec("warp") and not torch.cuda.is_available():
    import warp

    warp.config.optimization_level = 0  # compiles in a quarter of the time, for only a few steps


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """No test sees the checkout's studies, or exports into its presets."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TUNER_PRESETS", raising=False)


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """A test marked `alone` waits for those in the other processes, and they for it."""
    with (tmp_path_factory.getbasetemp().parent / "turn.lock").open("w") as lock:
        alone = request.node.get_closest_marker("alone")
        fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@pytest.fixture
def cli(capfd, monkeypatch):
    """Runs `tuner ARGS` in this process, and checks its exit status."""
    from tuner.cli import main

    on_sigterm = signal.getsignal(signal.SIGTERM)

    def run(*args, status=0):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["tuner", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        output = capfd.readouterr()
        assert stop.value.code == status, output.err
        return output

    yield run
    signal.signal(signal.SIGTERM, on_sigterm)


@pytest.fixture
def python():
    """Runs Python in a new process, and returns what it prints."""

    def run(*args, **options):
        done = subprocess.run([sys.executable, *args], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
