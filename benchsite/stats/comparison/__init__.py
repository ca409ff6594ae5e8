"""Is one side better or worse than the other, given how much each benchmark moves by itself?

`verdicts` states the method. `sides` holds its input, `noise` reads the histories, and `measurements`
offers the same for plain lists of numbers.
"""

from benchsite.stats.comparison.measurements import Measurement, compare, compare_many
from benchsite.stats.comparison.sides import Side, middle_values, sample_quartiles
from benchsite.stats.comparison.verdicts import RISK, Comparison, Verdict, compare_sides

__all__ = [
    "RISK",
    "Comparison",
    "Measurement",
    "Side",
    "Verdict",
    "compare",
    "compare_many",
    "compare_sides",
    "middle_values",
    "sample_quartiles",
]
