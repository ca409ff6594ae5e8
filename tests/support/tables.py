"""Simulated machines for paired comparisons, and measuring a table on one as the collector would."""

import numpy as np

from benchsite.stats.comparison.paired import judge_pairs


class Machine:
    """Readings in the order of measuring, with drift, spikes, an order effect and lucky processes."""

    def __init__(self, seed, rows):
        self.rng, self.drift = np.random.default_rng(seed), 0.0
        self.noise = self.rng.choice([0.003, 0.01, 0.03], rows)
        self.going_first = self.rng.normal(0, 0.02, rows)
        # In one row of five, a process runs at one of two speeds.
        self.second_speed = np.where(self.rng.random(rows) < 0.2, 0.3, 0)

    def reading(self, is_first=False):
        rng, rows = self.rng, len(self.noise)
        self.drift = 0.97 * self.drift + rng.normal(0, 0.01)
        spikes = (rng.random(rows) < 0.05) * rng.exponential(0.5, rows)
        luck = self.second_speed * (rng.random(rows) < 0.5)
        return np.exp(self.drift + rng.normal(0, self.noise) + spikes + luck + is_first * self.going_first)


def paired_table(machine, costs, most_pairs):
    """Each row's outcome, looking after every pair and stopping at its first verdict."""
    firsts = machine.rng.random(most_pairs // 2) < 0.5
    order = [bool(one) for first in firsts for one in (first, not first)]
    readings = np.array([[machine.reading(True), machine.reading()] for _ in order])
    at = np.arange(len(order)), np.array(order, int)
    base, head = readings[at], readings[at[0], 1 - at[1]] * costs
    outcomes = []
    for row in range(len(costs)):
        for count in range(1, len(order) + 1):
            outcome = judge_pairs(base[:count, row], head[:count, row], order, rows=len(costs))
            if outcome.verdict != "unsure":
                break
        outcomes.append(outcome)
    return outcomes
