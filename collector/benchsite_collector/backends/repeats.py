"""Repeating cases in fresh processes until each has settled or time is up.

A driver's timings differ more between processes than within one, so only such repeats show the real noise.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from msgspec.structs import replace

from benchsite.runs import Result
from benchsite.runs.document import Facts
from benchsite_collector.backends.base import Repeats, Session
from benchsite_collector.sensors.base import Sensor
from benchsite_collector.sensors.watch import Watch, sensor_for, summed_up
from benchsite_collector.terminal import Terminal

# A result has settled when most of its processes lie within this share of each other.
AGREEMENT = 0.02


@dataclass(frozen=True)
class Repeater:
    """Measures each case of a session as often as it needs, in at most `most_processes` processes."""

    most_processes: int
    seconds: float
    terminal: Terminal
    now: Callable[[], float] = time.monotonic

    def measure(self, session: Session) -> list[Repeats]:
        sensor = sensor_for(session.sensor_id) if session.sensor_id else None
        repeats = [Repeats(case) for case in session.cases]
        for one in repeats:
            if count := one.case.repeats:
                with self.terminal.progress(f"Running {one.case.label}", count, "time") as starting:
                    while len(one.readings) < count and not (one.readings and one.readings[-1].fault):
                        starting(one.case.label)
                        self._read(session, one, sensor)
        self._until_settled(session, [one for one in repeats if not one.case.repeats], sensor)
        return repeats

    def _until_settled(self, session: Session, repeats: list[Repeats], sensor: Sensor | None) -> None:
        """Each round is a new process that measures every open case. The first round is always whole."""
        deadline = self.now() + self.seconds
        for number in range(self.most_processes):
            # Quick cases first, so that what time is left repeats as many as it can.
            remaining = sorted(filter(_is_open, repeats), key=lambda one: one.seconds)
            if not remaining or (number and self.now() + remaining[0].seconds > deadline):
                break
            if number:
                session.close()
            title = f"Measuring {session.title}, process {number + 1}"
            with self.terminal.progress(title, len(remaining), "case") as starting:
                for one in remaining:
                    if number and self.now() + one.seconds > deadline:
                        break
                    starting(one.case.placeholders[0].benchmark)
                    self._read(session, one, sensor)

    def _read(self, session: Session, repeats: Repeats, sensor: Sensor | None) -> None:
        started, watch = self.now(), Watch(sensor) if sensor else None
        with watch() if watch else nullcontext():
            reading = session.measure(repeats.case)
        if watch:
            reading.sensors, reading.throttles = watch.figures, watch.throttles
        repeats.readings.append(reading)
        repeats.seconds = self.now() - started


def _passed(repeats: Repeats) -> bool:
    return all(result.status == "ok" for result in repeats.readings[-1].results)


def _by_metric(repeats: Repeats) -> list[Sequence[Result]]:
    return list(zip(*(reading.results for reading in repeats.readings), strict=True))


def _is_open(repeats: Repeats) -> bool:
    return not repeats.readings or (_passed(repeats) and not all(map(_settled, _by_metric(repeats))))


def _settled(results: Sequence[Result]) -> bool:
    values, most = sorted(result.number or 0 for result in results), max(2, len(results) // 2 + 1)
    return any(high <= low * (1 + AGREEMENT) for low, high in zip(values, values[most - 1 :], strict=False))


def sensor_facts(repeats: Sequence[Repeats]) -> Facts:
    """The range of each sensor over all the readings, and what throttled any of them."""
    readings = [reading for one in repeats for reading in one.readings]
    return summed_up([one.sensors for one in readings], {why for one in readings for why in one.throttles})


def combined(repeats: Repeats) -> list[Result]:
    """A result for each metric, with the samples of all readings. If any reading failed, that one."""
    if not _passed(repeats):
        return repeats.readings[-1].results
    throttled = ["throttled"] if any(reading.throttles for reading in repeats.readings) else []
    doubt = "unsettled" if len(repeats.readings) > 1 else "unrepeated"
    return [
        replace(
            results[0],
            samples=[sample for result in results for sample in result.samples],
            summary={"processes": len(results)},
            flags=([] if _settled(results) else [doubt]) + throttled,
        )
        for results in _by_metric(repeats)
    ]
