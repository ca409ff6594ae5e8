"""Two runs, commits, driver versions or devices, compared on every testbed that has both."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from benchsite.contract.alerts import Difference
from benchsite.contract.comparisons import ComparedRuns, Comparison
from benchsite.contract.queries import Sided
from benchsite.projects.models import Project
from benchsite.regressions import pairs as choose
from benchsite.regressions.comparison import compare_pairs, comparison_page, verdict_counts, worst_first
from benchsite.regressions.pairs import Pair
from benchsite.results import hashes, setups
from benchsite.results.models import Commit, Run, Testbed
from benchsite.results.search import find_testbeds
from benchsite.runs import DocumentError

MOST_PAIRS = 50


def comparison(project: Project, asked: Sided) -> Comparison:
    """With all its rows. Raises `ObjectDoesNotExist` with the reason if there is nothing to compare."""
    by, base, head = asked.get("by", "run"), asked.get("base", ""), asked["head"]
    if not base and by in ("driver", "device"):
        raise DocumentError(f"name the {by} to compare with", "base")
    pairs = _PAIRINGS[by](project, asked, base, head)
    if not pairs:
        sides = f"both {base} and {head}" if base else f"{head} and an earlier commit"
        raise Run.DoesNotExist(f"no device has measured {sides}")
    if len(pairs) > MOST_PAIRS:
        raise DocumentError(f"{len(pairs)} testbeds measured both; narrow them to {MOST_PAIRS}", "machine")
    tables = compare_pairs(pairs)
    rows = sorted((row for table in tables for row in table), key=worst_first)
    compared = [
        ComparedRuns(
            str(pair.head[0].testbed),
            [run.key for run in pair.base],
            [run.key for run in pair.head],
            differences([pair]),
            verdict_counts(table),
        )
        for pair, table in zip(pairs, tables, strict=True)
    ]
    query = {name: value for name, value in asked.items() if name in Sided.__annotations__}
    return Comparison(
        results=rows,
        next=None,
        by=by,
        base=_name(by, [pair.base[-1] for pair in pairs], base),
        head=_name(by, [pair.head[-1] for pair in pairs], head),
        differences=differences(pairs),
        verdicts=verdict_counts(rows),
        regressed=sum(row.regressed for row in rows),
        pairs=compared,
        page=comparison_page(project, query),
    )


def differences(pairs: Sequence[Pair]) -> list[Difference]:
    """Of the setups and the commits of each pair's newest runs, one for each fact."""
    found = []
    for pair in pairs:
        old, new = pair.base[-1], pair.head[-1]
        found += setups.differences(old, new)
        if old.commit and new.commit and old.commit != new.commit:
            found.append(Difference("commit", "commit", str(old.commit), str(new.commit)))
    by_fact = defaultdict(list)
    for one in found:
        by_fact[one.suspect, one.fact].append(one)
    return [
        Difference(suspect, fact, _listed(one.before for one in alike), _listed(one.after for one in alike))
        for (suspect, fact), alike in by_fact.items()
    ]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _name(by: str, runs: list[Run], asked: str) -> str:
    if by == "commit":
        return _listed(str(run.commit or run) for run in runs)
    return {"run": runs[0].key, "device": str(runs[0].testbed)}.get(by, asked)


def _of_runs(project: Project, asked: Sided, base: str, head: str) -> list[Pair]:
    found = {run.key: run for run in choose.detailed(project.runs.filter(key__in=[base, head]))}
    if unknown := [key for key in (head, base or head) if key not in found]:
        raise Run.DoesNotExist(f"this project has no run {unknown[0]}")
    new = found[head]
    if old := found[base] if base else choose.default_base(new):
        return [Pair([old], [new])]
    raise Run.DoesNotExist(f"no earlier run on the device and variant of {new}: name a `base`")


def _of_commits(project: Project, asked: Sided, base: str, head: str) -> list[Pair]:
    old, new = _commit(project, base, "base") if base else None, _commit(project, head, "head")
    return choose.commit_pairs(project, find_testbeds(project, asked), old, new)


def _commit(project: Project, spelling: str, side: str) -> Commit:
    commits = hashes.named(project, spelling)
    if len(commits) > 1:
        raise DocumentError(f"{spelling} is the start of {len(commits)} commits: give more digits", side)
    if not commits:
        raise Commit.DoesNotExist(f"this project has no commit {spelling}")
    return commits[0]


def _of_drivers(project: Project, asked: Sided, base: str, head: str) -> list[Pair]:
    testbeds = find_testbeds(project, asked)
    # A testbed with a single version is taken for one of a device's installs, which are its variants.
    installs = find_testbeds(project, {}).filter(
        device__in=testbeds.values("device"), driver__in=testbeds.values("driver")
    )
    widened = "testbed" in asked and len(choose.uses_by_version([asked["testbed"]])) == 1
    return choose.driver_pairs(installs if widened else testbeds, base, head)


def _of_devices(project: Project, asked: Sided, base: str, head: str) -> list[Pair]:
    testbeds = {str(testbed.id): testbed for testbed in project.testbeds.all()}
    if unknown := [side for side in (base, head) if side not in testbeds]:
        raise Testbed.DoesNotExist(f"this project has no testbed with the id {unknown[0]}")
    if pair := choose.device_pair(testbeds[base], testbeds[head]):
        return [pair]
    raise Run.DoesNotExist("one of these testbeds has no valid run")


_PAIRINGS = {"run": _of_runs, "commit": _of_commits, "driver": _of_drivers, "device": _of_devices}
