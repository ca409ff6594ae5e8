"""Choosing the sides for two driver versions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

from django.db.models import QuerySet

from benchsite.comparisons.sides.ancestors import by_setup
from benchsite.comparisons.sides.pairs import Likeness, Pair, RunRef, Selection, newest_first
from benchsite.results.models import Run, Testbed
from benchsite.results.setups import is_known

# A side's runs on other commits bring those commits' effects along, so a series takes few of them.
_RUNS_ACROSS_COMMITS = 3
# Suites that are uploaded apart each need their few.
_CANDIDATES_ACROSS_COMMITS = 30
_MOST_SHARED_COMMITS = 5

# Dotted numbers, or one number too short to be a commit's hash, between a name and a suffix.
_VERSION = re.compile(
    r"(?P<name>\D*?)v?(?P<numbers>\d{1,20}(?:\.\d{1,20})+|\d{1,6}\Z)(?P<suffix>.*)", re.I | re.S
)
_STAGES = ("dev", "devel", "pre", "a", "alpha", "b", "beta", "rc")
_PRERELEASE = re.compile(
    rf"[-~._ ]?(?P<stage>{'|'.join(_STAGES)})(?![a-z])[-._]?(?P<number>\d{{0,20}})", re.I
)
_BUILD = re.compile(r"[-+_ ](?P<number>\d{1,6})(?![0-9a-f])")


def runs_by_version(testbeds: Sequence[int], wanted: Sequence[str] = ()) -> dict[str, list[RunRef]]:
    """Each driver version's runs in trend order, with the oldest version first."""
    runs = Run.objects.filter(
        testbed__in=testbeds, pull_request=None, invalid=False, dropped=False, partial=False
    )
    if wanted:
        runs = runs.filter(setup__driver_version__in=wanted)
    found = defaultdict(list)
    for version, *fields in runs.order_by("started_at").values_list("setup__driver_version", *RunRef._fields):
        found[version].append(RunRef._make(fields))
    return {version: sorted(found[version]) for version in in_order(list(filter(is_known, found)))}


def driver_pairs(testbeds: QuerySet[Testbed], base: str, head: str, likeness: Likeness) -> list[Pair]:
    """A pair for each testbed that ran both versions, or for two installs that are variants."""
    installs: dict[tuple[int, str], list[int]] = defaultdict(list)
    for testbed in testbeds:
        installs[testbed.device_id, testbed.driver].append(testbed.id)
    runs: dict[tuple[str, int], list[RunRef]] = defaultdict(list)
    for version, listed in runs_by_version([one.id for one in testbeds], [base, head]).items():
        for run in listed:
            runs[version, run.testbed].append(run)
    pairs = []
    for ids in installs.values():
        in_base, in_head = ([one for one in ids if (version, one) in runs] for version in (base, head))
        matches = [(one, one) for one in in_base if one in in_head] or list(
            zip(in_base[:1], in_head[:1], strict=False)
        )
        pairs += [closest(runs[base, old], runs[head, new], likeness) for old, new in matches]
    return pairs


def closest(base: list[RunRef], head: list[RunRef], likeness: Likeness) -> Pair:
    """The runs of two versions that differ least in anything else: on one commit, or else next in time."""
    likeness.read([*base, *head])
    in_base, in_head = _on_shared_hardware(base, head, likeness)
    guessed = not in_base
    base, head = in_base or base, in_head or head
    matched = _on_shared_commits(base, head, likeness)
    if matched:
        old, new = (Selection.of(*groups) for groups in zip(*matched, strict=True))
        return Pair(old, new, aligned=True, guessed=guessed)
    old, new = (
        Selection([runs], runs[:_RUNS_ACROSS_COMMITS], _RUNS_ACROSS_COMMITS)
        for runs in _next_in_time(base, head)
    )
    return Pair(old, new, guessed=guessed)


def _on_shared_hardware(
    base: list[RunRef], head: list[RunRef], likeness: Likeness
) -> tuple[list[RunRef], list[RunRef]]:
    """The runs on the model that has the most of them on its poorer side."""
    samples = {run.setup: run for run in sorted(base + head)}.values()
    choices = [
        (
            [run for run in base if likeness.same_hardware(run, one)],
            [run for run in head if likeness.same_hardware(run, one)],
        )
        for one in _distinct_hardware(newest_first(samples), likeness)
    ]
    in_base, in_head = max(choices, key=lambda sides: min(map(len, sides)))
    return (in_base, in_head) if in_base and in_head else ([], [])


def _distinct_hardware(runs: list[RunRef], likeness: Likeness) -> list[RunRef]:
    distinct: list[RunRef] = []
    for run in runs:
        if not any(likeness.same_hardware(run, other) for other in distinct):
            distinct.append(run)
    return distinct


def _on_shared_commits(
    base: list[RunRef], head: list[RunRef], likeness: Likeness
) -> list[tuple[list[RunRef], list[RunRef]]]:
    """For the commits that both versions measured, their most alike runs. The best evidence comes first."""
    in_base, in_head = _by_commit(base), _by_commit(head)
    shared = in_base.keys() & in_head.keys()
    # Runs without a commit measure the same code only if nothing else does.
    if shared != {None} or (in_base.keys() != {None} and in_head.keys() != {None}):
        shared.discard(None)

    def merit(sides: tuple[list[RunRef], list[RunRef]]) -> tuple[bool, int, RunRef]:
        old, new = sides
        alike = likeness.differing(old[0], new[0]) <= {"driver"}
        return alike, old[0].experiment + new[0].experiment, max(old[0], new[0])

    best = [
        max(product(_alike(in_base[one], likeness), _alike(in_head[one], likeness)), key=merit)
        for one in shared
    ]
    return sorted(best, key=merit, reverse=True)[:_MOST_SHARED_COMMITS]


def _by_commit(runs: list[RunRef]) -> dict[int | None, list[RunRef]]:
    found = defaultdict(list)
    for run in newest_first(runs):
        found[run.commit].append(run)
    return found


def _alike(runs: list[RunRef], likeness: Likeness) -> list[list[RunRef]]:
    """Groups of runs on one setup, with the experiments apart from the rest."""
    kinds = [run for run in runs if run.experiment], [run for run in runs if not run.experiment]
    return [group for kind in kinds if kind for group in by_setup(kind, kind[0], likeness)]


def _next_in_time(base: list[RunRef], head: list[RunRef]) -> tuple[list[RunRef], list[RunRef]]:
    """Each side's runs nearest to where the later version begins, nearest first."""
    base, head = _on_one_trend(base, head)
    early, late = sorted((base, head))
    ending = [run for run in reversed(early) if run < late[0]][:_CANDIDATES_ACROSS_COMMITS]
    beginning = late[:_CANDIDATES_ACROSS_COMMITS]
    return (ending, beginning) if early is base else (beginning, ending)


def _on_one_trend(base: list[RunRef], head: list[RunRef]) -> tuple[list[RunRef], list[RunRef]]:
    """Narrows both sides to runs on the trend of the busiest branch that they share, if any."""
    base, head = ([run for run in side if run.on_trend] or side for side in (base, head))
    shared = {run.branch for run in base} & {run.branch for run in head}
    if not shared:
        return base, head
    branch = max(
        Counter(run.branch for run in base + head if run.branch in shared).items(), key=lambda one: one[::-1]
    )[0]
    return [run for run in base if run.branch == branch], [run for run in head if run.branch == branch]


def in_order(versions: Sequence[str]) -> list[str]:
    """Sorts those that look like versions of one thing. The rest keep the order of first use, as given."""
    families = defaultdict(list)
    for place, version in enumerate(versions):
        if parts := _VERSION.fullmatch(version):
            families[parts["name"].strip().lower()].append((_rank(parts), place))
    ordered = list(versions)
    for family in families.values():
        for (_, place), (_, source) in zip(family, sorted(family), strict=True):
            ordered[place] = versions[source]
    return ordered


def _rank(parts: re.Match[str]) -> tuple[list[int], int, int]:
    numbers = [int(number) for number in re.sub(r"(\.0+)+\Z", "", parts["numbers"]).split(".")]
    if early := _PRERELEASE.match(parts["suffix"]):
        return numbers, _STAGES.index(early["stage"].lower()), int(early["number"] or 0)
    build = _BUILD.match(parts["suffix"])
    return numbers, len(_STAGES), int(build["number"]) if build else 0
