"""How a case is named to people and to `--filter`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from benchsite.runs import Result
from benchsite.runs.document import as_strings


def params_label(result: Result) -> str:
    return " ".join(f"{name}={value}" for name, value in as_strings(result.params).items())


def case_label(result: Result) -> str:
    return f"{result.benchmark} {params_label(result)}".rstrip()


def matches(filters: Sequence[str], result: Result, *other_names: str) -> bool:
    """Whether a filter matches the benchmark's name or the case's label. No filters match everything."""
    names = result.benchmark, case_label(result), *other_names
    return not filters or any(name == glob or fnmatchcase(name, glob) for glob in filters for name in names)
