"""The interface that lets a caller take readings one at a time, on a real driver and a real command."""

import os

from benchsite_collector.assignment import Assignment
from benchsite_collector.backends.external.backend import ExternalBackend
from benchsite_collector.backends.opencl.backend import OpenclBackend
from benchsite_collector.config import Config, External, Variant
from benchsite_collector.source.revision import Revision
from benchsite_collector.terminal import Terminal
from tests.support.opencl import collector_environment, declare

LOGS_ITS_PROCESS = """
    import os

    @benchmark("Scale", Metric("time", "us"), quick=grid())
    def logged(bench):
        with open(os.environ["PROCESSES"], "a") as log:
            print(os.getpid(), file=log)
        scale(bench)
"""


def sessions(backend, config, folder, **variables):
    environment = collector_environment(folder, **variables)
    assignment = Assignment(config, [], "experiment", Revision(folder), variables=environment)
    return backend(assignment, Terminal(quiet=True)).sessions(Variant(name=""))


def test_two_workers_stay_alive_and_take_turns_until_one_is_closed(tmp_path):
    config = Config(suite="none", benchmarks=[str(declare(tmp_path, LOGS_ITS_PROCESS))])
    log = tmp_path / "processes"
    sides = [sessions(OpenclBackend, config, tmp_path, PROCESSES=log) for _ in range(2)]
    one, other = map(next, sides)
    readings = [session.measure(session.cases[0]) for session in (one, other, other, one)]
    one.close()
    readings.append(one.measure(one.cases[0]))
    for side in sides:
        side.close()

    assert [reading.results[0].status for reading in readings] == ["ok"] * 5
    first, second, *later = processes = log.read_text().split()
    assert later[:2] == [second, first]
    assert len({first, second, later[2]}) == 3
    assert not any(os.access(f"/proc/{pid}", os.F_OK) for pid in processes)


def test_an_external_command_gives_a_reading_for_each_execution(tmp_path):
    command = "echo >> count; echo name,value,unit; echo copy,$(wc -l < count),us"
    (session,) = sessions(ExternalBackend, Config(external=[External(command=command)]), tmp_path)
    numbers = [session.measure(session.cases[0]).results[0].number for _ in range(3)]
    assert numbers == [1, 2, 3]
