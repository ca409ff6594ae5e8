"""What `benchsite.storage` saves over the ORM, on SQLite: python -m tests.perf.storage"""

import os
import timeit

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"

import django

django.setup()

import numpy as np  # noqa: E402
from django.db import transaction  # noqa: E402

from benchsite.results.models import Result, Series  # noqa: E402
from benchsite.storage import bulk, fast_reads, schema  # noqa: E402
from tests.support.documents import run  # noqa: E402
from tests.support.lab import Lab  # noqa: E402


def compare(name, ours, plain):
    """The two take turns, and each counts with its best time."""
    rounds = [[timeit.timeit(one, number=1) for one in (ours, plain)] for _ in range(30)]
    fast, slow = np.min(rounds, axis=0)
    print(f"{name:20} {fast * 1e3:7.2f} ms against {slow * 1e3:7.2f} ms: {slow / fast:.1f} times as fast")


def rolled_back(write):
    def attempt():
        with transaction.atomic():
            write()
            transaction.set_rollback(True)

    return attempt


def main():
    schema.migrate()
    lab = Lab()
    lab.store(run(n, {f"kernel-{k}": 1.5 for k in range(500)}) for n in range(100))
    lab.store([run(100, {})])
    ids, empty = list(Series.objects.values_list("id", flat=True)), lab.project.runs.latest("id").id
    compare(
        "bulk.insert",
        rolled_back(
            lambda: bulk.insert(Result, ["series", "run", "status"], ((one, empty, 0) for one in ids))
        ),
        rolled_back(
            lambda: Result.objects.bulk_create(Result(series_id=one, run_id=empty, status=0) for one in ids)
        ),
    )
    rows, row = Result.objects.values_list("series", "run", "value"), np.dtype("i8, i8, f8")
    compare("fast_reads.numbers", lambda: fast_reads.numbers(rows, row), lambda: np.fromiter(rows.all(), row))

    def series(project, series_id):
        return Series.objects.filter(testbed__project=project, id=series_id)

    fixed = fast_reads.FixedQuery(series, int, int)
    compare("FixedQuery", lambda: fixed.objects(1, 1), lambda: list(series(1, 1)))


if __name__ == "__main__":
    main()
