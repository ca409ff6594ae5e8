"""Whatever order runs arrive in, and however they are batched, the final alerts are the same."""

import random

import pytest

from tests.support.documents import noisy, run
from tests.support.lab import Lab


def imagined_lab(rng):
    """Two machines that skip commits, a bad commit, its revert, an upgrade on different days, a failure."""
    bad, failing = rng.randrange(8, 14), rng.randrange(20, 28)
    reverted = rng.choice([bad + 9, 99])
    documents = []
    for machine in ("lab-1", "lab-2"):
        upgraded = rng.randrange(15, 25)
        for n in range(32):
            levels = {"a": 14 if bad <= n < reverted else 10, "b": 12 if n >= upgraded else 10, "c": 10}
            values = {name: noisy(level, name, n, machine) for name, level in levels.items()}
            if rng.random() < 0.85:
                values["d"] = None if n >= failing else 1
                documents.append(run(n, values, machine=machine, version="2.0" if n >= upgraded else "1.0"))
    documents.append(run(3, {"a": 10, "b": 12}, version="2.0", at=90))
    return documents


def outcome(lab):
    def shape(alert):
        changes = sorted(
            (c["benchmark"], c["machine"], c["first_bad"]["run"], c["after"]) for c in alert["changes"]
        )
        shown = [
            alert[name]
            for name in ("kind", "state", "last_good", "first_bad", "suspects", "reasoning", "reach")
        ]
        return str((*shown, changes))

    return sorted(
        shape(alert) for kind in ("regression", "improvement", "failure") for alert in lab.alerts(kind)
    )


@pytest.mark.django_db
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.sampled
def test_the_order_of_arrival_does_not_change_the_final_alerts(seed):
    rng = random.Random(seed)
    documents = imagined_lab(rng)
    at_once, shuffled = Lab("at-once"), Lab("shuffled")
    at_once.upload(documents)
    rng.shuffle(documents)
    while documents:
        size = rng.randint(1, 3)
        shuffled.upload(documents[:size])
        del documents[:size]
    assert len(outcome(at_once)) >= 3
    assert outcome(shuffled) == outcome(at_once)
