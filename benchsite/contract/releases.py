"""Tags, and the report on two releases."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal, Required

from msgspec import Meta, Struct

from benchsite.contract import figures
from benchsite.contract.alerts import Difference
from benchsite.contract.comparisons import Caveat, ComparedRow, speed
from benchsite.contract.queries import Limit, TestbedFilter

ReleaseSides = Literal["commit", "date", "driver"]
ROWS_LISTED = 10


class ReleaseQuery(TestbedFilter, total=False):
    head: Required[str]
    base: Annotated[str, Meta(description="For a commit or a tag, by default the tag before it.")]
    by: Annotated[ReleaseSides, Meta(description="What `base` and `head` name. A tag counts as a commit.")]
    branch: Annotated[str, Meta(description="The branch whose dates are compared.")]
    suite: str
    metric: str
    top: Annotated[
        Limit, Meta(description=f"How many entries each list has at most. Default: {ROWS_LISTED}.")
    ]


class Tag(Struct):
    """A tag. `time` is its commit's, or else that of the commit's first run."""

    name: str
    commit: str
    subject: str
    time: datetime | None


class Speedup(Struct):
    """The geometric mean of the ratios of some `rows`, above 1 for faster, with its 95% `interval`.

    `verdict` is `faster` or `slower` if the interval leaves out 1, unless it lies within the project's least
    effect of 1, which is `same`. Otherwise it is `unsure`. The interval is null if the noise is not known.
    """

    suite: str | None
    speedup: float
    interval: tuple[float, float] | None
    verdict: str
    rows: int

    @property
    def figure(self) -> str:
        return speed(self.speedup)

    @property
    def span(self) -> str:
        if self.interval is None:
            return "noise unknown"
        return " to ".join(speed(end).removesuffix("×") for end in self.interval)


class Measured(Struct):
    """What stands for one side on one device: the newest of its `runs`, and that run's commit and driver."""

    runs: list[str]
    commit: str | None
    driver_version: str | None
    time: datetime

    @property
    def name(self) -> str:
        is_long_hash = self.commit and len(self.commit) in (40, 64)
        commit = self.commit[:10] if self.commit and is_long_hash else self.commit
        return f"{commit or 'the run'} of {self.time:%Y-%m-%d %H:%M}"


class ReleaseDevice(Struct):
    """One testbed that measured both sides. `differences` lists what else changed, and is in its figures."""

    testbed: int
    where: str
    base: Measured
    head: Measured
    overall: Speedup | None
    suites: list[Speedup]
    verdicts: dict[str, int]
    differences: list[Difference]


class ReleaseAlert(Struct):
    """An alert that began or ended between the sides. Of its `changes`, `remaining` hold at the head."""

    id: int
    kind: str
    state: str
    title: str
    changes: int
    remaining: int
    page: str

    @property
    def standing(self) -> str:
        if not self.remaining:
            return f"{self.changes:,} series, gone by the head"
        if self.remaining == self.changes:
            return f"{self.changes:,} series, still there at the head"
        return f"{self.changes:,} series, with {self.remaining:,} there at the head"


class Unmeasured(Struct):
    """A testbed that has nothing to compare. It `lacks` the `base` or the `head`, or `like hardware`."""

    testbed: int
    where: str
    lacks: str

    @property
    def reason(self) -> str:
        return (
            "the sides ran on different hardware"
            if self.lacks == "like hardware"
            else f"no run of the {self.lacks}"
        )


class Release(Struct):
    """Two releases compared. The lists from `wins` on are cut at `top`, and `counts` has their whole lengths.

    `failures` failed in the head. `only_base` has no number in the head, and `only_head` none in the base.
    """

    by: str
    base: str
    head: str
    overall: Speedup | None
    suites: list[Speedup]
    devices: list[ReleaseDevice]
    unmeasured: list[Unmeasured]
    verdicts: dict[str, int]
    caveats: list[Caveat]
    page: str
    wins: list[ComparedRow]
    losses: list[ComparedRow]
    failures: list[ComparedRow]
    only_base: list[ComparedRow]
    only_head: list[ComparedRow]
    alerts_opened: list[ReleaseAlert]
    alerts_fixed: list[ReleaseAlert]
    counts: dict[str, int]

    def conclusion(self, quote: Callable[[str], str] = str) -> str:
        """The overall speed-up in a sentence. `quote` makes users' text safe to show."""
        head, base = quote(self.head), quote(self.base)
        if not (overall := self.overall):
            return f"No benchmark has a number for both {base} and {head}."
        said = {
            "faster": f"is faster than {base}",
            "slower": f"is slower than {base}",
            "same": f"is as fast as {base}",
            "unsure": f"cannot be told apart from {base}",
        }[overall.verdict]
        span = f"95% interval {overall.span}" if overall.interval else overall.span
        text = f"Overall, {head} {said}: {overall.figure} ({span})."
        if overall.verdict == "slower":
            return text
        # A gain on one device or in one suite must not hide a loss elsewhere.
        places = {"on {} of {} testbeds": self._of_devices(), "in {} of {} suites": self.suites}
        losses = [
            words.format(slower, len(speedups))
            for words, speedups in places.items()
            if (slower := sum(one.verdict == "slower" for one in speedups))
        ]
        return f"{text} It is slower {', and '.join(losses)}." if losses else text

    def _of_devices(self) -> list[Speedup]:
        return [one.overall for one in self.devices if one.overall]

    def scope(self) -> str:
        """What the overall figure covers, and what it leaves out."""
        rows = figures.counted(self.overall.rows if self.overall else 0, "result")
        text = f"That covers {rows} on {figures.counted(len(self._of_devices()), 'testbed')}."
        moved = f" {self.counts['losses']:,} got worse and {self.counts['wins']:,} got better."
        left_out = [
            f"{self.counts['failures']:,} failed in the head" * bool(self.counts["failures"]),
            f"{self.counts['only_base']:,} had a number only in the base" * bool(self.counts["only_base"]),
            f"{figures.counted(len(self.unmeasured), 'testbed')} could not be compared"
            * bool(self.unmeasured),
        ]
        besides = ", ".join(filter(None, left_out))
        return text + moved + (f" Besides, {besides}." if besides else "")
