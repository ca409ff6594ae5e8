"""Real PostgreSQL and Redis servers of the tests' own."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import needs


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return outcome


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def scratch_folder():
    """Outside pytest's own, which PostgreSQL's user could not enter."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def postgresql_url(folder):
    return f"postgresql://postgres@/postgres?host={folder}"


@contextmanager
def postgresql(folder):
    """Listens on a socket in `folder`, whose parent must be a scratch folder. Gives its URL."""
    versions = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = Path(needs.program("initdb", "postgresql", os.pathsep.join([os.environ["PATH"], *versions])))
    folder = Path(folder)
    folder.mkdir()
    # PostgreSQL refuses to run as root.
    owner = {"user": 65534} if os.geteuid() == 0 else {}
    if owner:
        folder.parent.chmod(0o711)
        os.chown(folder, owner["user"], -1)

    def call(*command):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **owner)

    call(initdb, "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
    control = (initdb.with_name("pg_ctl"), "-D", "data", "-w")
    call(*control, "-l", "log", "-o", f"-k {folder} -c listen_addresses='' -c fsync=off", "start")
    try:
        yield postgresql_url(folder)
    finally:
        call(*control, "-m", "immediate", "stop")


@contextmanager
def redis(folder):
    port = free_port()
    command = [needs.program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--save", ""], cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: listening(port), "Redis")
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()
