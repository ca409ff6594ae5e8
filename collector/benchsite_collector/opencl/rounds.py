"""Repeating cases in fresh processes until each has settled or time is up.

A driver's timings differ more between processes than within one, so only such repeats show the real noise.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from benchsite.runs import Result, RunDocument
from benchsite_collector.opencl.protocol import Measured, PlannedCase
from benchsite_collector.sensors.watch import summed_up
from benchsite_collector.terminal import Terminal

# A result has settled when most of its processes lie within this share of each other.
AGREEMENT = 0.02
_DOUBTS = {
    "unsettled": f"never settled within {AGREEMENT:.0%}",
    "unrepeated": "could not be repeated in the time",
    "throttled": "were taken while the device was throttled",
}


class Driver(Protocol):
    def measure(self, device_id: str, case: PlannedCase) -> Measured: ...

    def close(self) -> None: ...


@dataclass
class Tally:
    """What each process gave for one case."""

    case: PlannedCase
    repeats: list[Measured] = field(default_factory=list)
    seconds: float = 0

    @property
    def passed(self) -> bool:
        return all(result.status == "ok" for result in self.repeats[-1].results)

    @property
    def finished(self) -> bool:
        return not self.passed or all(map(_settled, self._by_metric()))

    def results(self) -> list[Result]:
        """A failure in any process is the result: a kernel that is sometimes wrong is wrong."""
        if not self.passed:
            return self.repeats[-1].results
        throttled = ["throttled"] if any(repeat.throttles for repeat in self.repeats) else []
        doubt = "unsettled" if len(self.repeats) > 1 else "unrepeated"
        return [
            replace(
                repeats[0],
                samples=[sample for repeat in repeats for sample in repeat.samples],
                summary={"processes": len(repeats)},
                flags=([] if _settled(repeats) else [doubt]) + throttled,
            )
            for repeats in self._by_metric()
        ]

    def _by_metric(self) -> list[Sequence[Result]]:
        return list(zip(*(repeat.results for repeat in self.repeats), strict=True))


def _settled(repeats: Sequence[Result]) -> bool:
    values, most = sorted(repeat.number or 0 for repeat in repeats), max(2, len(repeats) // 2 + 1)
    return any(high <= low * (1 + AGREEMENT) for low, high in zip(values, values[most - 1 :], strict=False))


@dataclass(frozen=True)
class Rounds:
    """Each round is one new process, which runs every case that is still open. The first is always whole."""

    most: int
    seconds: float
    terminal: Terminal
    now: Callable[[], float] = time.monotonic

    def fill(self, run: RunDocument, driver: Driver, device_id: str, cases: Sequence[PlannedCase]) -> None:
        """Give the run its results and what the sensors said."""
        tallies = self.measure(driver, device_id, cases, f"Measuring {run.device.id}, {run.driver.name}")
        run.results = [result for tally in tallies for result in tally.results()]
        repeats = [repeat for tally in tallies for repeat in tally.repeats]
        run.telemetry |= summed_up(
            [one.readings for one in repeats], {why for one in repeats for why in one.throttles}
        )
        flagged = Counter(flag for result in run.results for flag in result.flags)
        for flag, doubt in _DOUBTS.items():
            if flagged[flag] and (flag != "unrepeated" or self.most > 1):
                self.terminal.note(
                    f"{flagged[flag]} of {len(run.results)} results {doubt}, and are marked {flag}."
                )

    def measure(
        self, driver: Driver, device_id: str, cases: Sequence[PlannedCase], title: str
    ) -> list[Tally]:
        deadline, tallies = self.now() + self.seconds, [Tally(case) for case in cases]
        for number in range(self.most):
            # Quick cases first, so that what time is left repeats as many as it can.
            remaining = sorted(
                (one for one in tallies if not number or not one.finished), key=lambda one: one.seconds
            )
            if not remaining or (number and self.now() + remaining[0].seconds > deadline):
                break
            if number:
                driver.close()
            with self.terminal.progress(f"{title}, process {number + 1}", len(remaining), "case") as starting:
                for tally in remaining:
                    if number and self.now() + tally.seconds > deadline:
                        break
                    starting(tally.case.blanks[0].benchmark)
                    started = self.now()
                    tally.repeats.append(driver.measure(device_id, tally.case))
                    tally.seconds = self.now() - started
        return tallies
