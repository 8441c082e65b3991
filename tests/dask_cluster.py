"""A real Dask scheduler and real worker processes, all on 127.0.0.1."""

import os
import subprocess
import sys
from contextlib import contextmanager

from helpers import WITH_TOYS, free_port

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.address, self.folder, self.processes = f"tcp://127.0.0.1:{free_port()}", folder, []
        port = self.address.rpartition(":")[2]
        self.scheduler = self._start("scheduler", "--port", port, env=os.environ)

    def add_worker(self, threads=1, env=WITH_TOYS):
        options = ["--no-nanny", "--nthreads", str(threads), "--local-directory", self.folder]
        return self._start("worker", self.address, *options, env=env)

    def _start(self, kind, *args, env):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *args, *LOOPBACK]
        with (self.folder / "dask.log").open("a") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
        self.processes.append(process)
        return process


@contextmanager
def running_cluster(folder):
    """`folder` is its machines' own, so that they share no files with the test."""
    cluster = Cluster(folder)
    try:
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
