"""How often the site names the right one of 64 commits: python -m tests.perf.bisection [SIGMAS] [TRIALS]

Each trial is a new project with 20 runs on either side of the gap, and a simulated agent that calls the API.
A step that raises no alert counts as a miss.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from statistics import mean
from unittest.mock import patch

from benchsite.cli.support import ready_site

SIDE, GAP, NOISE = 20, 64, 0.01


def trial(seed, sigmas):
    from tests.support.agent import Agent, with_gap
    from tests.support.documents import noisy, run, step
    from tests.support.lab import Lab, blames

    lab, culprit = Lab(f"trial-{seed}"), SIDE + random.Random(seed).randrange(GAP)
    level = step(culprit, to=10 * (1 + sigmas * NOISE))
    runs = [run(n, {"launch": noisy(level(n), n, seed, noise=NOISE)}) for n in range(2 * SIDE + GAP - 1)]
    with_gap(lab, runs, SIDE - 1, SIDE + GAP - 1)
    jobs = len(Agent(lab, level, noise=NOISE, seed=seed).work())
    alerts = [alert for alert in lab.alerts() if alert["state"] == "open"]
    if len(alerts) != 1:
        return f"{len(alerts)} alerts", jobs
    if blames(alerts[0], culprit - 1, culprit):
        return "right", jobs
    return "wrong" if alerts[0]["finding"] else "no finding", jobs


if __name__ == "__main__":
    sigmas, trials = (int(word) for word in [*sys.argv[1:], *["3", "100"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            BENCHSITE_DATA_DIR=folder, BENCHSITE_DATABASE_URL="", BENCHSITE_ALLOWED_HOSTS="testserver"
        )
        ready_site()
        # There is no worker to hurry.
        with patch("benchsite.api.base.enqueue"):
            outcomes = [trial(seed, sigmas) for seed in range(trials)]
    print(
        dict(Counter(outcome for outcome, _ in outcomes)),
        f"in {mean(jobs for _, jobs in outcomes):.0f} jobs on average",
    )
