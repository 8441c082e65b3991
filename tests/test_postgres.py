"""Studies in a real PostgreSQL server, which these tests start on 127.0.0.1."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from helpers import eventually, free_port, started

from tuner.errors import InputError
from tuner.study.record import Record
from tuner.study.storage import Storage

psycopg = pytest.importorskip("psycopg")
PG_CTL = shutil.which("pg_ctl") or max(Path("/usr/lib").glob("postgresql/*/bin/pg_ctl"), default="")
pytestmark = pytest.mark.skipif(not PG_CTL, reason="PostgreSQL is not installed")
PASSWORD, IN_A_URL = "hunter2@50%", "hunter2%4050%25"


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"postgresql://tuner:{IN_A_URL}@127.0.0.1:{self.port}/postgres"
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        (folder / "password").write_text(PASSWORD)
        self.control("init", "-o", "-N -U tuner -A scram-sha-256 --pwfile password -E UTF8")

    def start(self):
        self.control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k ''")

    def crash(self):
        self.control("stop", "-m", "immediate")

    def control(self, *args):
        command = [PG_CTL, *args, "-s", "-D", "data"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True)


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.start()
        yield server
        server.crash()


def test_a_study_outlives_a_restart_and_never_shows_the_password(server, cli):
    flags = ["--env=toys:Aim-v0", "--steps=3000", "--trials=14", "--study=study", "--json"]
    with started("run", *flags, "--storage", server.url) as run:
        shown = ""
        for words, action in [("search 3/14", server.crash), ("has gone away", server.start)]:
            while words not in shown:
                shown += next(run.stderr)
            action()
        output, rest = run.stdout.read(), run.stderr.read()
    counts = json.loads(output)["trials"]
    assert counts["complete"] + counts["pruned"] == 14 == sum(counts.values())
    assert "Traceback" not in shown + rest
    ended = [line.split(" | ")[1] for line in (shown + rest).splitlines() if " | trial" in line]
    assert len(ended) == len(set(ended))
    with Storage(server.url).open() as database:
        assert len(Record(database, "study").trials) == 14

    for command in (["status"], ["status", "--study=study"], ["export", "--format=python"]):
        shown += "".join(cli(*command, "--storage", server.url))
    files = [path.read_text() for path in Path().rglob("*") if path.is_file()]
    assert files and "hunter2" not in "".join([shown, rest, output, *files])


def test_the_server_itself_refuses_a_second_run(server):
    elsewhere = Storage(
        server.url.replace("postgresql:", "postgres:").replace("127.0.0.1", "127.1")
    )
    with (
        Storage(server.url).exclusively("one"),
        elsewhere.exclusively("two"),
        pytest.raises(InputError, match="one is already running"),
        elsewhere.exclusively("one"),
    ):
        pass


def test_a_lock_whose_connection_is_closed_is_taken_again(server):
    holders = "SELECT pid FROM pg_locks WHERE locktype = 'advisory'"
    with Storage(server.url).exclusively("one"), psycopg.connect(server.url, autocommit=True) as db:
        [first] = db.execute(holders).fetchall()
        db.execute("SELECT pg_terminate_backend(%s)", first)
        assert eventually(lambda: db.execute(holders).fetchall() not in ([], [first]), 20)


def test_an_interrupt_during_an_outage_ends_the_command(server):
    flags = ["--env=toys:Aim-v0", "--steps=3000", "--trials=999", "--study=stopped"]
    with started("run", *flags, "--storage", server.url) as run:
        assert any("search 1/" in line for line in run.stderr)
        server.crash()
        run.send_signal(signal.SIGINT)
        try:
            assert run.wait(30) == 130
        finally:
            server.start()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("%25", "", "password authentication failed"),
        ("%40", "@", "as %40"),
        ("/postgres", "/nothing", '"nothing" does not exist'),
    ],
)
def test_a_wrong_url_is_explained_without_the_password(server, cli, old, new, cause):
    head, _, tail = server.url.rpartition(old)
    error = cli("status", "--storage", head + new + tail, status=2).err
    assert cause in error and "hunter2" not in error and "50%" not in error
