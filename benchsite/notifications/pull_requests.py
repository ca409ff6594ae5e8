"""What the site has to say about a pull request's newest commit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from benchsite.contract import figures
from benchsite.contract.comparisons import ComparedRow
from benchsite.contract.lab import GIT_HASH
from benchsite.contract.markdown import code, folded_tables
from benchsite.projects.models import Project
from benchsite.regressions import pairs as choose
from benchsite.regressions.comparison import compare_pairs, comparison_page, verdict_counts, worst_first
from benchsite.results import setups
from benchsite.results.models import Run

# GitHub takes 65,536 characters, of which the line that marks the comment needs a few.
MOST_BYTES = 65_000
MOST_DEVICES = 50
_MOST_RUNS = 1000
_ROW_LIMITS = (100, 40, 15, 5, 1, 0)
_MOST_FACTS = 3


@dataclass(frozen=True)
class Answer:
    """`verdict` holds no user's text, as a status takes no emoji."""

    number: int
    commit: str | None
    state: str
    verdict: str
    comment: str
    link: str


@dataclass(frozen=True)
class _Section:
    head: Run
    base: Run | None
    rows: list[ComparedRow]

    @property
    def regressed(self) -> int:
        return sum(row.regressed for row in self.rows)


def answer(project: Project, number: int) -> Answer | None:
    runs = _newest_commits_runs(project, number)
    if not runs:
        return None
    sections = sorted(_sections(runs), key=lambda one: (-one.regressed, str(one.head.testbed)))
    commit, (state, verdict) = runs[-1].commit, _verdict(sections)
    link = _link(sections[0])
    if commit and 1 < sum(bool(one.base) for one in sections) <= MOST_DEVICES:
        link = comparison_page(project, {"by": "commit", "head": commit.hash})
    title = (
        f"**{verdict}**" + (f" at {code(str(commit))}" if commit else "") + f" · [Full comparison]({link})"
    )
    comment = _within_the_limit(title, sections)
    git_hash = commit.hash if commit and re.fullmatch(GIT_HASH, commit.hash) else None
    return Answer(number, git_hash, state, verdict, comment, link)


def _newest_commits_runs(project: Project, number: int) -> list[Run]:
    """A slow machine's late run of an earlier commit changes nothing, but a machine's return to one does."""
    own = choose.detailed(project.runs.filter(pull_request=number, invalid=False))
    by_commit: dict[int | None, list[Run]] = {}
    newest: list[Run] = []
    for run in reversed(own.order_by("-started_at", "-id")[:_MOST_RUNS]):
        if run.commit_id not in by_commit or any(one.testbed_id == run.testbed_id for one in newest):
            newest = by_commit.setdefault(run.commit_id, [])
        by_commit[run.commit_id].append(run)
    return newest


def _sections(runs: list[Run]) -> list[_Section]:
    by_testbed = defaultdict(list)
    for run in runs:
        by_testbed[run.testbed_id].append(run)
    pairs = []
    for own in by_testbed.values():
        heads = choose.reruns_like(own, own[-1])
        base = choose.default_base(heads[-1])
        pairs.append(choose.Pair([base] if base else [], heads))
    return [
        _Section(pair.head[-1], next(iter(pair.base), None), sorted(rows, key=worst_first))
        for pair, rows in zip(pairs, compare_pairs(pairs), strict=True)
    ]


def _verdict(sections: Sequence[_Section]) -> tuple[str, str]:
    rows = [row for section in sections for row in section.rows]
    counts = {
        "failing": sum(row.regressed and row.verdict == "failed" for row in rows),
        "worse": sum(row.regressed and row.verdict == "worse" for row in rows),
        "better": sum(row.verdict == "better" for row in rows),
        "unsure": sum(row.verdict == "unsure" for row in rows),
        "not measured": sum(row.lost for row in rows),
        "without a base": sum(row.verdict == "missing" and row.base is None for row in rows),
    }
    scope = (
        f"{len(rows):,} result{'s' * (len(rows) != 1)} on {len(sections)} device{'s' * (len(sections) != 1)}"
    )
    told = f"{figures.tally(counts)} of {scope}" if any(counts.values()) else scope
    if counts["failing"] or counts["worse"]:
        return "failure", f"Regressed: {told}"
    if not any(row.base is not None and row.head is not None for row in rows):
        return "error", f"Nothing to compare with: {scope}"
    return "success", f"No regression: {told}" if any(counts.values()) else f"No change in {told}"


def _within_the_limit(title: str, sections: Sequence[_Section]) -> str:
    """Fewer rows for each device, and at last fewer devices. The worst come first in both."""
    attempts = [(most, len(sections)) for most in _ROW_LIMITS] + [(0, MOST_DEVICES), (0, 5), (0, 0)]
    for most_rows, most_devices in attempts:
        parts = [title, *(_written(section, most_rows) for section in sections[:most_devices])]
        if len(sections) > most_devices:
            parts.append(f"And {len(sections) - most_devices} more devices.")
        comment = "\n\n".join(parts) + "\n"
        if len(comment.encode()) <= MOST_BYTES:
            break
    return comment


def _written(section: _Section, most_rows: int) -> str:
    head, base = section.head, section.base
    against = "No earlier run of this device to compare with"
    if base:
        against = f"Against {code(str(base.commit or base))}: {figures.tally(verdict_counts(section.rows))}"
    parts = [f"### {code(str(head.testbed))}", f"{against} · [details]({_link(section)})"]
    if base and (others := [one for one in setups.differences(base, head) if one.suspect != "commit"]):
        facts = (f"{code(one.fact)} {code(one.before)} → {code(one.after)}" for one in others[:_MOST_FACTS])
        parts.append(f"The setup differs too, and may be the cause: {'; '.join(facts)}")
    return "\n\n".join(parts + (folded_tables(section.rows, most_rows) if most_rows else []))


def _link(section: _Section) -> str:
    if section.base is None:
        return settings.BASE_URL + section.head.get_absolute_url()
    return comparison_page(section.head.project, {"base": section.base.key, "head": section.head.key})
