"""Which benchmarks are muted, and how large a change must be to matter."""

import re
from collections.abc import Iterable
from fnmatch import translate
from typing import NamedTuple

from msgspec import Struct

DEFAULT_LEAST_EFFECT = 1.0


class Rule(Struct):
    """`benchmark` is a name or a pattern, and `least_effect` is in percent."""

    benchmark: str
    muted: bool = False
    least_effect: float | None = None


class Threshold(NamedTuple):
    muted: bool
    least_effect: float
    """As a fraction."""


class Thresholds:
    """A project's thresholds. An exact name beats a pattern, and a longer pattern beats a shorter one."""

    def __init__(self, least_effect: float = DEFAULT_LEAST_EFFECT, rules: Iterable[Rule] = ()) -> None:
        self._default = least_effect
        self._usual = Threshold(False, least_effect / 100)
        ordered = sorted(rules, key=lambda rule: (-len(rule.benchmark), rule.benchmark))
        self._exact = {rule.benchmark: rule for rule in ordered}
        self._patterns = [(glob(rule.benchmark), rule) for rule in ordered]

    def threshold(self, benchmark: str) -> Threshold:
        if not self._patterns:
            return self._usual
        matching = (rule for pattern, rule in self._patterns if pattern.match(benchmark))
        rule = self._exact.get(benchmark) or next(matching, None)
        percent = self._default if rule is None or rule.least_effect is None else rule.least_effect
        return Threshold(bool(rule and rule.muted), percent / 100)


def glob(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern in which only * and ? are special, as brackets are common in benchmark names."""
    return re.compile(translate(pattern.replace("[", "[[]")))
