from typing import Literal, NamedTuple


class Check(NamedTuple):
    """A problem stops results from arriving. A warning makes them worse."""

    level: Literal["ok", "warning", "problem"]
    text: str
