"""Real PostgreSQL and Redis servers of the tests' own."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support import needs


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return outcome


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def scratch_folder():
    """Outside pytest's own, which PostgreSQL's user could not enter."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def postgresql_url(folder, database="postgres"):
    return f"postgresql://postgres@/{database}?host={folder}"


class Server:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class PostgreSQL(Server):
    """Listens on a socket in `folder`, whose parent must be a scratch folder."""

    def __init__(self, folder, durable=False):
        versions = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        initdb = Path(needs.program("initdb", "postgresql", os.pathsep.join([os.environ["PATH"], *versions])))
        self.folder, self.url, self._control = (
            Path(folder),
            postgresql_url(folder),
            initdb.with_name("pg_ctl"),
        )
        # Tests roll back, so autovacuum would find each table empty, and plans for empty tables take minutes.
        self._options = f"-k {folder} -c listen_addresses='' -c fsync={durable} -c autovacuum={durable}"
        # PostgreSQL refuses to run as root.
        self.owner = {"user": 65534} if os.geteuid() == 0 else {}
        if not self.folder.exists():
            self.folder.mkdir()
            if self.owner:
                self.folder.parent.chmod(0o711)
                os.chown(folder, self.owner["user"], -1)
            self._call(initdb, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def _call(self, *command):
        subprocess.run(
            [*command, "-D", "data"], cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.owner
        )

    def start(self):
        self._call(self._control, "start", "-w", "-l", "log", "-o", self._options)

    def stop(self):
        """As a crash would: the next start has to recover."""
        self._call(self._control, "stop", "-w", "-m", "immediate")

    def connect(self, database="postgres"):
        return psycopg.connect(postgresql_url(self.folder, database), autocommit=True)

    def database(self, name):
        """Its URL, after creating it if need be."""
        with self.connect() as server, suppress(psycopg.errors.DuplicateDatabase):
            server.execute(f"CREATE DATABASE {name}")
        return postgresql_url(self.folder, name)


class PgBouncer(Server):
    """In front of a `PostgreSQL`. It takes its server connections in turn, as a busy one would."""

    def __init__(self, server, mode):
        self.port, self._server, self._mode = free_port(), server, mode

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def start(self):
        file = self._server.folder / f"pgbouncer-{self.port}.ini"
        file.write_text(
            f"[databases]\n* = host={self._server.folder} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {self._mode}\nserver_round_robin = 1\n"
        )
        program = needs.program("pgbouncer", "pgbouncer", f"{os.environ['PATH']}:/usr/sbin")
        self.process = subprocess.Popen([program, "--quiet", file], **self._server.owner)
        wait_for(lambda: listening(self.port), "PgBouncer")

    def stop(self):
        self.process.kill()
        self.process.wait()


class Redis(Server):
    """With the files of a `certificate` and its key, it speaks only TLS."""

    def __init__(self, certificate=None, key=None):
        self.port = free_port()
        self.url = f"{'rediss' if certificate else 'redis'}://127.0.0.1:{self.port}/0"
        self._options = ["--port", str(self.port)]
        if certificate:
            self._options = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._options += ["--tls-cert-file", certificate, "--tls-key-file", key]

    def start(self):
        command = [needs.program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen([*command, *self._options], stdout=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port), "Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()
