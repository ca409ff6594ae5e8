"""Velocity-Bench's easyWave, which names its device on stdout but writes its time to easywave.log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from benchsite.formats.assembly.report import Report, name_device
from benchsite.formats.assembly.results import measured
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import ReadContext
from benchsite.formats.parsing.logs import Log
from benchsite.formats.parsing.times import moment_of
from benchsite.runs.document import Facts

_NAME = "easyWave"
_STDOUT_OPENING = re.compile(r"MAIN: Starting \w+ main program")
_DEVICE = re.compile(r"\w+:\s+Using \w+ device\s+: (.+?)(?: \(Driver version (.*)\))?")
_PLATFORM = re.compile(r"\w+:\s+Platform\s+: (.+)")
_STDOUT_TIME = re.compile(rf"MAIN: (Compute Time|Total Execution Time) *: ({printed.NUMBER}) s")
_LOG_OPENING = "=  Starting new log at "
_GRID = re.compile(r"Loading bathymetry from (?:.*[/\\])?(.+)")
_PROGRESS = re.compile(r"Model time = (\d{1,6}):(\d\d):\d\d,\s+elapsed: (-?\d+) msec")


@dataclass
class _Simulation:
    line: int
    started_at: datetime | None = None
    params: Facts = field(default_factory=dict)
    elapsed: float | None = None
    is_finished: bool = False


@dataclass
class _Execution:
    """What one execution printed, if anything, and the log that follows it."""

    line: int | None = None
    stdout: Report = field(default_factory=Report)
    is_printing: bool = False
    simulations: list[_Simulation] = field(default_factory=list)


def read(log: Log, context: ReadContext) -> Iterator[Report]:
    if not any(mark in log.text for mark in (" main program", "Model time = ", _LOG_OPENING)):
        return
    executions = [_Execution()]
    for number, indented in log:
        line, current = indented.strip(), executions[-1]
        if _STDOUT_OPENING.match(line):
            executions.append(_Execution(number, is_printing=True))
        elif current.is_printing and line.startswith(("MAIN:", "SYCL:", "CUDA:", "HIP:")):
            _take_stdout(current, line)
        else:
            _take_log(current.simulations, number, line)
    for execution in executions:
        yield from _reports(execution, context)


def _take_stdout(execution: _Execution, line: str) -> None:
    stdout = execution.stdout
    if (device := _DEVICE.fullmatch(line)) and not stdout.device:
        name_device(stdout, device[1]).driver_version = device[2] or ""
    elif (platform := _PLATFORM.fullmatch(line)) and not stdout.driver:
        stdout.driver = platform[1]
    elif time := _STDOUT_TIME.fullmatch(line):
        stdout.results.append(measured(_NAME, "s", printed.number(time[2]), metric=time[1].lower()))
    elif line == "MAIN: Program completed":
        execution.is_printing = False


def _take_log(simulations: list[_Simulation], number: int, stamped: str) -> None:
    line = stamped.rpartition(" --> ")[2]
    if _LOG_OPENING in line:
        simulations.append(_Simulation(number, moment_of(line.partition(_LOG_OPENING)[2])))
    elif progress := _PROGRESS.fullmatch(line):
        minutes = int(progress[1]) * 60 + int(progress[2])
        last = simulations[-1] if simulations else None
        if not last or last.is_finished or (last.elapsed is not None and minutes == 0):
            simulations.append(_Simulation(number))
        simulations[-1].params["model_minutes"] = minutes
        simulations[-1].elapsed = float(progress[3])
    elif simulations and not simulations[-1].is_finished:
        if grid := _GRID.fullmatch(line):
            simulations[-1].params["grid"] = grid[1]
        simulations[-1].is_finished = line.startswith("Finishing main loop")


def _reports(execution: _Execution, context: ReadContext) -> Iterator[Report]:
    if execution.stdout.results:
        yield execution.stdout
    elif execution.line and not execution.simulations:
        context.missed("easyWave prints no time here: give its easywave.log", execution.line)
    for simulation in execution.simulations:
        if simulation.elapsed is None or not simulation.is_finished:
            context.missed("the easyWave run that begins here has no final time", simulation.line)
            continue
        # The log is appended to, so only its last run can be the one that printed the device.
        setting = execution.stdout if simulation is execution.simulations[-1] else Report()
        result = measured(_NAME, "ms", simulation.elapsed, params=simulation.params)
        yield replace(setting, results=[result], started_at=simulation.started_at)
