import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from benchsite.runs.document import as_strings, label_of


def fingerprint(content: object) -> str:
    """A digest of the content. The database holds these, so how it is made may never change."""
    return hashlib.blake2b(msgspec.json.encode(content, order="sorted"), digest_size=16).hexdigest()


class Case(NamedTuple):
    """What tells the series of one testbed apart. It equals a result's `identity`."""

    benchmark: str
    params: tuple[tuple[str, str], ...]
    metric: str

    @classmethod
    def of(cls, benchmark: str, params: Mapping[str, Any], metric: str) -> "Case":
        return cls(benchmark, tuple(as_strings(params).items()), metric)

    def __str__(self) -> str:
        return label_of(*self)

    def as_fields(self) -> dict[str, Any]:
        return {"benchmark": self.benchmark, "params": dict(self.params), "metric": self.metric}
