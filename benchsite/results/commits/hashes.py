"""Finding a commit by any spelling of its hash, or by a tag."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.results.models import Commit
from benchsite.results.names.spelling import trimmed
from benchsite.runs import DocumentError
from benchsite.storage import bulk, locks

_STEM_LENGTH = 7
_HEX = re.compile(rf"[0-9a-fA-F]{{{_STEM_LENGTH},64}}")
_WHOLE_HASH = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")
# Revision 1234567 is no abbreviation of revision 12345678, nor 20260501 of 202605011200.
_REVISION_NUMBER = re.compile(r"[0-9]{1,20}")


def is_hash(spelling: str) -> bool:
    return bool(_HEX.fullmatch(trimmed(spelling)))


def _normal(spelling: str) -> str:
    spelling = trimmed(spelling)
    return spelling.lower() if _HEX.fullmatch(spelling) else spelling


def _stem(spelling: str) -> str:
    spelling = trimmed(spelling)
    return spelling[:_STEM_LENGTH].lower() if _HEX.fullmatch(spelling) else spelling


def _same_commit(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short == long or (long.startswith(short) and not _REVISION_NUMBER.fullmatch(long))


def lock_new(project: Project, spellings: Collection[str]) -> None:
    """Keeps other uploads from storing those of the commits that are new."""
    if not locks.are_needed():
        return
    by_stem = _stored_by_stem(project, spellings)
    new = (one for one in spellings if not _matches(_normal(one), by_stem[_stem(one)]))
    locks.take(*(("commit", project.id, _stem(spelling)) for spelling in new))


def _stored_by_stem(project: Project, spellings: Iterable[str]) -> dict[str, list[Commit]]:
    stored = project.commits.filter(stem__in=bulk.among({_stem(spelling) for spelling in spellings}))
    by_stem: dict[str, list[Commit]] = defaultdict(list)
    for commit in stored:
        by_stem[commit.stem].append(commit)
    return by_stem


def resolve(project: Project, spellings: Iterable[str]) -> tuple[dict[str, Commit], set[int]]:
    """The commit for each spelling, stored now if it is new, and the ids of those that are new.

    Call it with the project's exclusive lock held, or after `lock_new`.
    """
    # Longest first, so that a full hash is there for its prefix to find.
    wanted = sorted(set(spellings), key=lambda spelling: (-len(spelling), spelling))
    by_stem = _stored_by_stem(project, wanted)
    by_tag = _by_tag(project, [name for name in map(_normal, wanted) if not _HEX.fullmatch(name)], by_stem)
    found: dict[str, Commit] = {}
    new: list[Commit] = []
    lengthened: list[Commit] = []
    for spelling in wanted:
        name, siblings = _normal(spelling), by_stem[_stem(spelling)]
        if not (match := _only_match(name, siblings)) and name in by_tag:
            found[spelling] = by_tag[name]
            continue
        if match is None:
            match = Commit(project=project, hash=name, stem=_stem(spelling))
            siblings.append(match)
            new.append(match)
        elif len(name) > len(match.hash):
            match.hash = name
            lengthened.append(match)
        found[spelling] = match
    if lengthened:
        # On PostgreSQL, a change of a unique column holds up every upload that refers to the row.
        project.lock()
        bulk.update(Commit, ["hash"], lengthened)
    return found, {commit.id for commit in Commit.objects.bulk_create(new)}


def _by_tag(project: Project, names: list[str], by_stem: dict[str, list[Commit]]) -> dict[str, Commit]:
    """The commits of those names that are tags and no commits' own. Each commit is one object throughout."""
    if not (unknown := [name for name in names if not by_stem[name]]):
        return {}
    loaded = {commit.id: commit for siblings in by_stem.values() for commit in siblings}
    tags = project.tags.filter(name__in=bulk.among(unknown)).select_related("commit")
    return {tag.name: loaded.setdefault(tag.commit_id, tag.commit) for tag in tags}


def named(project: Project, spelling: str) -> list[Commit]:
    """The stored commits that a spelling may stand for: a whole hash, else a tag, else a hash's start."""
    name = _normal(spelling)
    matches = _matches(name, list(project.commits.filter(stem=_stem(spelling))))
    if matches and matches[0].hash == name:
        return matches
    return list(project.commits.filter(tags__name=trimmed(spelling))) or matches


def one_named(project: Project, spelling: str, field: str) -> Commit:
    """The commit that a hash or a tag names. Raises `Commit.DoesNotExist`, or `InputError` for several."""
    commits = named(project, spelling)
    if len(commits) > 1:
        raise InputError(f"{spelling} is the start of {len(commits)} commits: give more digits", field)
    if not commits:
        raise Commit.DoesNotExist(f"this project has no commit or tag {spelling}")
    return commits[0]


def tagged(project: Project, spelling: str) -> Commit | None:
    """The commit of the tag with this name. A tag never stands in for a commit's whole hash."""
    if _WHOLE_HASH.fullmatch(spelling) or project.commits.filter(hash=_normal(spelling)).exists():
        return None
    return project.commits.filter(tags__name=trimmed(spelling)).first()


def _matches(name: str, siblings: list[Commit]) -> list[Commit]:
    exact = [commit for commit in siblings if commit.hash == name]
    return exact or [commit for commit in siblings if _same_commit(commit.hash, name)]


def _only_match(name: str, siblings: list[Commit]) -> Commit | None:
    matches = _matches(name, siblings)
    if len(matches) > 1:
        raise DocumentError(f"{name} is the start of {len(matches)} commits: give more digits", "commit")
    return matches[0] if matches else None
