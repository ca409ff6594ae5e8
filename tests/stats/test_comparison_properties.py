"""What must hold for any table of comparisons."""

import numpy as np
import pytest
from numpy.random import default_rng

from benchsite.stats.comparison.sides import Side
from benchsite.stats.comparison.verdicts import compare_sides
from tests.support.noises import NOISES, SHARED_NOISES

MIRRORED = {"better": "worse", "worse": "better", "same": "same", "unsure": "unsure"}
ALL_NOISES = NOISES | SHARED_NOISES


def side(values, history=None):
    """A side of one run has the two runs before it as neighbours."""
    rows, runs = values.shape
    nothing = np.full((rows, 2), np.nan)
    known = history is not None and history.shape[1] > 2 and runs == 1
    return Side(
        values=values,
        runs=np.full(rows, float(runs)),
        history=nothing[:, :0] if history is None else history,
        neighbours=history[:, -3:-1] if known else nothing,
        successor=nothing[:, :1],
        quartiles=nothing,
        samples=np.ones(rows),
    )


def sides(table, base_runs=1, head_runs=1):
    """The table's last runs are the head, those before them the base, and the rest its history."""
    start = table.shape[1] - head_runs - base_runs
    base, head = table[:, start : start + base_runs], table[:, start + base_runs :]
    return side(base, table[:, : start + (base_runs == 1)]), side(head)


def verdicts(base, head, higher_is_better=False):
    rows = len(base.values)
    outcomes = compare_sides(base, head, np.full(rows, higher_is_better), np.full(rows, 0.01))
    return [outcome.verdict for outcome in outcomes]


def messy(seed):
    """A table with every noise, old steps, gaps and changes of all sizes, and how many runs each side has."""
    rng = default_rng(seed)
    length, runs = rng.integers(14, 45), rng.choice([1, 1, 2, 5], 2)
    noise = np.vstack([one(rng, (6, length)) for one in NOISES.values()])
    table = np.exp(noise * rng.choice([0.001, 0.01, 0.1], (len(noise), 1)))
    table[::5, rng.integers(2, 12) :] *= 1.5
    table[:, -runs[1] :] *= rng.choice([1, 1, 1.02, 0.9, 1.3, 0.02, 50], (len(table), 1))
    table[:, :4][rng.random((len(table), 4)) < 0.2] = np.nan
    return table, runs


def test_the_messy_tables_hold_every_verdict():
    table, runs = messy(0)
    assert set(verdicts(*sides(table, *runs))) == set(MIRRORED)


def test_a_rate_and_its_reciprocal_get_the_same_verdict():
    for table, runs in map(messy, range(40)):
        assert verdicts(*sides(1 / table, *runs), higher_is_better=True) == verdicts(*sides(table, *runs))


def test_swapping_the_sides_mirrors_every_verdict():
    for table, runs in map(messy, range(40)):
        table[:3] -= 1
        base, head = sides(table, *runs)
        assert verdicts(head, base) == [MIRRORED[verdict] for verdict in verdicts(base, head)]


def test_units_do_not_matter():
    for seed in range(40):
        table, runs = messy(seed)
        table[:3] -= 1
        factors = 10.0 ** default_rng(seed).integers(-12, 12, (len(table), 1))
        assert verdicts(*sides(table * factors, *runs)) == verdicts(*sides(table, *runs))


def test_no_interval_of_a_positive_quantity_reaches_minus_100_percent():
    for table, runs in map(messy, range(10)):
        outcomes = compare_sides(*sides(table, *runs), np.full(len(table), True), np.full(len(table), 0.01))
        assert min(outcome.interval[0] for outcome in outcomes) > -100


@pytest.mark.parametrize("noise", ALL_NOISES)
@pytest.mark.parametrize(
    ("rows", "history", "runs"),
    [
        (150, 30, (1, 1)),
        pytest.param(500, 40, (1, 1), marks=pytest.mark.extended),
        pytest.param(150, 8, (1, 1), marks=pytest.mark.extended),
        pytest.param(10, 30, (1, 1), marks=pytest.mark.extended),
        pytest.param(150, 30, (3, 3), marks=pytest.mark.extended),
        pytest.param(150, 0, (5, 5), marks=pytest.mark.extended),
    ],
)
def test_at_most_one_unchanged_table_in_twenty_holds_a_regression(noise, rows, history, runs):
    tables = (100 + ALL_NOISES[noise](default_rng(seed), (rows, 60)) for seed in range(200))
    false = sum("worse" in verdicts(*sides(table[:, : history + sum(runs)], *runs)) for table in tables)
    assert false <= 10


@pytest.mark.parametrize("noise", ALL_NOISES)
def test_a_doubling_in_one_row_of_hundreds_is_found(noise):
    found = 0
    for seed in range(20):
        table = 100 + ALL_NOISES[noise](default_rng(seed), (300, 60))[:, :32]
        table[0, -1] *= 2
        found += verdicts(*sides(table))[0] == "worse"
    assert found >= 19


def test_a_rate_that_collapses_is_found_on_a_short_noisy_history():
    for seed in range(20):
        table = np.exp(default_rng(seed).normal(0, 0.12, (350, 6)))
        table[0, -1] /= 40
        assert verdicts(*sides(table), higher_is_better=True)[0] == "worse"


def test_reruns_that_agree_settle_what_one_run_leaves_to_outliers():
    table = 100 + default_rng(0).standard_t(3, (300, 35))
    table[0, 30:] += 14
    assert verdicts(*sides(table[:, :31]))[0] == "unsure"
    assert verdicts(*sides(table, head_runs=5))[0] == "worse"


def test_one_disturbed_run_in_the_history_hides_no_later_regression():
    table = 100 + default_rng(0).normal(size=(50, 31))
    table[:, 12] += 40
    table[0, -1] += 12
    assert verdicts(*sides(table))[0] == "worse"


def test_a_series_unlike_the_rest_of_its_table_keeps_its_own_noise():
    noise = default_rng(0).normal(size=(200, 31))
    noise[0, -2:] = 0
    quiet_among_loud, loud_among_quiet = np.exp(0.1 * noise), np.exp(0.002 * noise)
    quiet_among_loud[0], loud_among_quiet[0] = np.exp(0.001 * noise[0]), np.exp(0.1 * noise[0])
    quiet_among_loud[0, -1] = loud_among_quiet[0, -1] = 1.2
    assert verdicts(*sides(quiet_among_loud))[0] == "worse"
    assert verdicts(*sides(loud_among_quiet))[0] == "unsure"
