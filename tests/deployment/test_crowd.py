"""Fifty collectors at once. tests/perf/crowd.py does the same with whole processes and large runs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.documents import history
from tests.support.site import Site, settle

COLLECTORS = 50


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.sampled
def test_fifty_collectors_are_all_answered_and_stored_once(request, tmp_path, database):
    with ExitStack() as running:
        site = (
            running.enter_context(Site(tmp_path))
            if database == "sqlite"
            else request.getfixturevalue("deployment")
        )
        api, together = running.enter_context(site.project("crowd")), threading.Barrier(COLLECTORS)
        api.event_hooks["response"].clear()

        def collect(number):
            together.wait()
            for document in history(2, machine=f"lab-{number}"):
                while (reply := api.post("runs/", json=document)).status_code != 201:
                    assert (reply.status_code in (429, 503), "Retry-After" in reply.headers) == (True, True)

        with ThreadPoolExecutor(COLLECTORS) as pool:
            list(pool.map(collect, range(COLLECTORS)))
        settle(api)
        points = api.get("points/").json()["results"]
    assert len({point["run"] for point in points}) == len(points) == 2 * COLLECTORS
