"""`make -j{n}` again for `make -j4`, so that a scan is one benchmark. hyperfine exports only the latter."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Each place where a value occurs doubles the templates that could have given a command.
_MOST_TEMPLATES = 256
_LONGEST_COMMAND = 4_000


class Filled(NamedTuple):
    command: str
    params: dict[str, str]


def templates(scan: Sequence[Filled]) -> list[str]:
    """For each command, the template that explains the most commands of the file."""
    possible = [dict.fromkeys([_by_whole_words(one), *_possible(one)]) for one in scan]
    explained = Counter(template for own in possible for template in own)
    return [max(own, key=explained.__getitem__) for own in possible]


def _by_whole_words(filled: Filled) -> str:
    """The best guess from one command alone."""
    command = filled.command
    for name, value in filled.params.items():
        places = list(re.finditer(rf"(?<![\w.]){re.escape(value)}(?![\w.])", command)) if value else []
        if len(places) == 1:
            command = f"{command[: places[0].start()]}{{{name}}}{command[places[0].end() :]}"
    return command


def _possible(filled: Filled) -> Iterator[str]:
    """Those with the fewest placeholders first, so that the limit cuts off the least likely."""
    command = filled.command
    begun = [("", 0)] if len(command) <= _LONGEST_COMMAND else []
    for head, start in begun:
        yield head + command[start:]
        for name, value in filled.params.items():
            at = command.find(value, start) if value else -1
            while at >= 0 and len(begun) < _MOST_TEMPLATES:
                begun.append((f"{head}{command[start:at]}{{{name}}}", at + len(value)))
                at = command.find(value, at + 1)
