"""Numbers as people read them, the same on pages, in messages and in a terminal."""

import math


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if 9_999.5 <= abs(value) < 1e12 else f"{value:z.4g}"


def percent(value: float | None) -> str:
    if value is None:
        return "–"
    if abs(value) >= 1e7:
        return f"{value:+.0e}%"
    return f"{value:+z.1f}%" if abs(value) < 100 else f"{value:+,.0f}%"


def magnitude(change: float | None) -> float:
    """A percent change's size, on a scale where halving is as large as doubling. None is a step from zero."""
    if change is None or change <= -100:
        return math.inf
    return change if change >= 0 else -100 * change / (100 + change)


def slowdown(change: float | None, better: str) -> float:
    """How many percent longer the same work takes after this percent change. Negative for a gain."""
    if change is None:
        return math.inf
    if better != "higher":
        return change
    return -100 * change / (100 + change) if change > -100 else math.inf


def size(slowdown: float) -> str:
    """A slowdown in percent, rounded up, since it is a bound."""
    if slowdown >= 100:
        return f"{number(math.ceil(10 + slowdown / 10) / 10)}×"
    return f"{math.ceil(slowdown)}%" if slowdown >= 10 else f"{math.ceil(10 * slowdown) / 10:.1f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def interval(ends: tuple[float, float] | None) -> str:
    return f"{percent(ends[0])} to {percent(ends[1])}" if ends else ""


def tally(verdicts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items() if count) or "no results"
