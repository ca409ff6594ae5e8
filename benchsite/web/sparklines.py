"""Small charts as inline SVG. A page of fifty would take Plotly seconds."""

import math
from collections.abc import Sequence

from django.utils.html import format_html

from benchsite.contract.comparisons import ComparedRow

_WIDTH, _HEIGHT, _MARGIN = 200, 40, 3
# The height stands for at least this share of the level, so that a flat series looks flat.
_LEAST_SPAN = 0.08
_MOST_POINTS = 70
# Half the width of a row's pairs stands for at least this change.
_LEAST_REACH = 0.02


def sparkline(values: Sequence[float], tone: str = "", toned_from: int = 0) -> str:
    """Draws values as SVG. NaN is a failure, and points from `toned_from` on take the colour of `tone`."""
    stride = math.ceil(len(values) / _MOST_POINTS) or 1
    values, toned_from = values[::-stride][::-1], toned_from // stride
    numbers = [value for value in values if not math.isnan(value)] or [0.0]
    low, high = min(numbers), max(numbers)
    middle = low / 2 + high / 2
    span = max(high - low, _LEAST_SPAN * abs(middle)) or 1
    across = (_WIDTH - 2 * _MARGIN) / max(len(values) - 1, 1)
    plain: list[str] = []
    toned: list[str] = []
    failures = []
    for index, value in enumerate(values):
        x = _MARGIN + index * across
        if math.isnan(value):
            failures.append(f"M{x:.0f} {_HEIGHT - _MARGIN}v-8")
            continue
        point = f"{x:.1f} {_HEIGHT / 2 - (value - middle) / span * (_HEIGHT - 2 * _MARGIN):.1f}"
        (plain if index < toned_from else toned).append(point)
    return format_html(
        '<svg class="spark {}" viewBox="0 0 {} {}" preserveAspectRatio="none" aria-hidden="true">'
        '<path class="earlier" d="{}"/><path d="{}"/><path class="failures" d="{}"/></svg>',
        *(tone, _WIDTH, _HEIGHT, _path(plain), _path(plain[-1:] + toned if toned else []), "".join(failures)),
    )


def _path(points: list[str]) -> str:
    # The closing step of no length makes a single point visible.
    return f"M{'L'.join(points)}h0" if points else ""


def pair_dots(row: ComparedRow) -> str:
    """Draws the change in each pair of a row as a dot, with worse to the right, over the row's interval."""
    sign = -1 if row.better == "higher" else 1
    pairs = row.paired[:: math.ceil(len(row.paired) / _MOST_POINTS)]
    changes = [sign * math.log(new / old) for old, new in pairs if old > 0 and new > 0]
    ends = [sign * math.log1p(end / 100) for end in row.interval or () if end > -100]
    if len(changes) < len(pairs):
        return ""
    # A few spikes lie on the edge, so that they do not squeeze the rest together.
    reach = 1.3 * max(sorted(map(abs, changes))[len(changes) * 9 // 10], _LEAST_REACH)

    def x(change: float) -> float:
        return _WIDTH / 2 + max(-1, min(1, change / reach)) * (_WIDTH / 2 - _MARGIN)

    down = (_HEIGHT - 4 * _MARGIN) / max(len(changes) - 1, 1)
    dots = "".join(f"M{x(change):.1f} {2 * _MARGIN + at * down:.1f}h0" for at, change in enumerate(changes))
    left, right = (x(min(ends)), x(max(ends))) if ends else (0, 0)
    return format_html(
        '<svg class="pairs {}" viewBox="0 0 {} {}" aria-hidden="true"><rect x="{}" width="{}" height="100%"/>'
        '<path class="zero" d="M{} 0V{}"/><path d="{}"/></svg>',
        *(
            row.verdict,
            _WIDTH,
            _HEIGHT,
            f"{left:.1f}",
            f"{max(right - left, 1):.1f}",
            _WIDTH // 2,
            _HEIGHT,
            dots,
        ),
    )
