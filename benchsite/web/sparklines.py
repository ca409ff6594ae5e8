"""Small charts as inline SVG. A page of fifty would take Plotly seconds."""

import math
from collections.abc import Sequence

from django.utils.html import format_html

_WIDTH, _HEIGHT, _MARGIN = 200, 40, 3
# The height stands for at least this share of the level, so that a flat series looks flat.
_LEAST_SPAN = 0.08
_MOST_POINTS = 70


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
