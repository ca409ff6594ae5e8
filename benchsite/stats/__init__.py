"""Change detection and two-run comparison. Numbers go in, frozen results come out; numpy is all it needs."""

from benchsite.stats.change import Change, Line
from benchsite.stats.comparison import Comparison, Measurement, Verdict, compare, compare_many
from benchsite.stats.detection import detect_changes, detect_together

__all__ = [
    "Change",
    "Comparison",
    "Line",
    "Measurement",
    "Verdict",
    "compare",
    "compare_many",
    "detect_changes",
    "detect_together",
]
