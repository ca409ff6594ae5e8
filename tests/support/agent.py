"""An agent that makes the real calls to a `Lab`, and takes its numbers from a function."""

import itertools
import uuid

from tests.support.documents import commit, noisy, paired_runs, run, sha, step

BROKEN = object()


class Agent:
    """`level(number)` gives a commit's level, a dict of them by benchmark, None to fail, or `BROKEN`."""

    def __init__(self, lab, level=None, machine="lab-1", noise=0.004, seed=0, **about):
        self.lab, self.level, self.machine, self.noise, self.seed = (
            lab,
            level or step(10**9),
            machine,
            noise,
            seed,
        )
        self.about = {"machine": machine, "host": "host-1", "branches": ["main"], **about}
        self.setup, self.done, self.compared, self.level_in_turn = {}, [], [], None
        self._numbers = {sha(number): number for number in range(600)}
        self._minutes = itertools.count(1000)

    def claim(self, lease=None, **told):
        self.lease = lease or uuid.uuid4().hex
        self.offer = self.lab.ok("POST", "agents/claim/", {"agent": self.about, "lease": self.lease, **told})
        return self.offer["job"]

    def beat(self, lease=None):
        return self.lab.ok("POST", "agents/heartbeat/", {"agent": self.about, "lease": lease})

    def report(self, job, ending="done", lease=None, **told):
        body = {"lease": lease or self.lease, "ending": ending, **told}
        return self.lab.call("POST", f"jobs/{job['id']}/report/", body)

    def do(self, job):
        if job["against"] and job["against"]["revision"]:
            return self._compare(job)
        number, at = self._numbers.get(job["revision"]), next(self._minutes)
        self.done.append(number)
        levels = self.level(number) if job["run_as"] is None else self.level(number, job["run_as"])
        if levels is BROKEN:
            return self.report(job, "build_failed", message="the build exited with status 2", log="error: no")
        values = {
            name: level and noisy(level, name, at, self.seed, noise=self.noise)
            for name, level in (levels if isinstance(levels, dict) else {"launch": levels}).items()
            if name in job["benchmarks"] or not job["benchmarks"]
        }
        setup = self.setup | ({} if job["run_as"] is None else {"version": job["run_as"]})
        document = run(number or 0, values, machine=self.machine, at=at, purpose=job["purpose"], **setup)
        self.lab.store([document | ({"commit": None} if number is None else {})])
        return self.report(job, runs=[document["id"]])

    def _compare(self, job):
        numbers = [self._numbers[revision] for revision in (job["against"]["revision"], job["revision"])]
        self.compared.append(tuple(numbers))
        at, sides = next(self._minutes), [(self.level_in_turn or self.level)(number) for number in numbers]
        if BROKEN in sides:
            return self.report(job, "build_failed", message="the build exited with status 2")
        old, new = (
            {
                name: level
                for name, level in (one if isinstance(one, dict) else {"launch": one}).items()
                if name in job["benchmarks"]
            }
            for one in sides
        )
        documents = paired_runs(
            numbers, old, new, machine=self.machine, at=at, noise=self.noise, **self.setup
        )
        self.lab.store(documents)
        return self.report(job, runs=[document["id"] for document in documents])

    def work(self, most=100):
        """Until nothing is left, with an analysis after each job. Gives the commits measured alone."""
        first = len(self.done)
        while len(self.done) < first + most and (job := self.claim()):
            assert self.do(job).status_code == 200
            self.lab.settle()
        return self.done[first:]


def push(lab, last):
    commits = [commit(number) for number in range(last + 1)]
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(last), "commits": commits})


def with_gap(lab, documents, good, bad):
    """Uploads all but the commits between these two."""
    push(lab, len(documents) - 1)
    lab.upload(documents[: good + 1] + documents[bad:])


def investigations(lab, alert):
    return lab.all(f"alerts/{alert['id']}/investigations/")[::-1]
