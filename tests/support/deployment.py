"""The services of docker/compose.yaml as processes, each with the command and the settings given there."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import yaml

from tests.support import services
from tests.support.docs import ROOT
from tests.support.services import free_port, wait_for
from tests.support.site import BIN, Site

COMPOSE = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())["services"]
_WAITING = """
    SELECT application_name FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE NOT granted AND relation = %s::regclass
"""


class Container:
    """What a container keeps apart, its port and its /tmp, is moved to a place of its own."""

    def __init__(self, name, service, site):
        self.name, self._service, self.port = name, COMPOSE[service], free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", site.folder / f"{name}.log"
        own = {"PGAPPNAME": name, "BENCHSITE_ALIVE_FILE": str(site.folder / f"{name}.alive")}
        self._env = self._service["environment"] | site.env | own
        self._env["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"

    def _here(self, words):
        return [
            word.replace("8000", str(self.port)).replace("0.0.0.0", "127.0.0.1").replace("$$", "$")
            for word in words
        ]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._here(self._service["command"]),
                env=self._env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        form, *command = self._here(self._service["healthcheck"]["test"])
        done = subprocess.run(command, shell=form == "CMD-SHELL", env=self._env, capture_output=True)
        return done.returncode == 0

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()


class Deployment(Site):
    """Its `url` is the first web server's."""

    def __init__(self, folder, **settings):
        super().__init__(folder, new=True, **settings)
        self.postgresql, self.redis = services.PostgreSQL(folder / "postgresql"), services.Redis()
        self.env |= {"BENCHSITE_DATABASE_URL": self.postgresql.url, "BENCHSITE_REDIS_URL": self.redis.url}
        self.migrate, self.beat = Container("migrate", "migrate", self), Container("beat", "beat", self)
        self.webs = [Container(name, name, self) for name in COMPOSE if name.startswith("web")]
        replicas = range(COMPOSE["worker"]["deploy"]["replicas"])
        self.workers = [Container(f"worker-{number}", "worker", self) for number in replicas]
        self.containers = [*self.webs, *self.workers, self.beat]
        self.url = self.env["BENCHSITE_URL"] = self.webs[0].url

    def start(self):
        with ExitStack() as running:
            running.enter_context(self.postgresql)
            running.enter_context(self.redis)
            self.migrate.start()
            assert self.migrate.process.wait() == 0, self.migrate.log.read_text()
            for container in self.containers:
                container.start()
                running.callback(container.kill)
            for container in self.containers:
                wait_for(container.healthy, container.name, pause=0.3)
            self._running = running.pop_all()

    def kill(self):
        self._running.close()

    @contextmanager
    def blocking_writes_to(self, table):
        """Gives a function that waits for a container to be stuck there, in mid-transaction."""
        with self.postgresql.connect() as holder, holder.transaction(), self.postgresql.connect() as watcher:
            holder.execute(f"LOCK {table} IN SHARE MODE")

            def stuck():
                (name,) = wait_for(
                    lambda: watcher.execute(_WAITING, [table]).fetchone(), f"a write to {table}"
                )
                return next(one for one in self.containers if one.name == name)

            yield stuck
