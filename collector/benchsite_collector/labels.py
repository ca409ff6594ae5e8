"""How a case is named to people and to `--filter`."""

from benchsite.runs import Result
from benchsite.runs.document import as_strings


def params_label(result: Result) -> str:
    return " ".join(f"{name}={value}" for name, value in as_strings(result.params).items())


def case_label(result: Result) -> str:
    return f"{result.benchmark} {params_label(result)}".rstrip()
