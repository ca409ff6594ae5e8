"""Uploads in threads of their own. They need PostgreSQL, as SQLite has one writer at a time."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.conf import settings
from django.db import connection, transaction

from benchsite.lab.models import Review
from benchsite.lab.stoppages import review
from benchsite.results.commits import ordering
from benchsite.results.ingest.runs import RunConflictError
from benchsite.results.models import Branch, Commit, Device, Machine, Pairing, Run, Setup, Testbed, Text
from tests.support.agent import Agent
from tests.support.documents import commit, minute, paired_runs, run, sha
from tests.support.services import wait_for

pytestmark = [
    pytest.mark.skipif(not settings.ON_POSTGRESQL, reason="set BENCHSITE_TEST_DATABASE=postgresql"),
    pytest.mark.usefixtures("transactional_db"),
]
PATIENCE = 60


@pytest.fixture
def start():
    """Calls a function in a thread with its own connection, and gives the future."""

    def call(function, *arguments):
        try:
            return function(*arguments)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        yield lambda *arguments: pool.submit(call, *arguments)


@contextmanager
def held_open(start, work, before=None):
    """Stops the work before the first statement that begins so, or else just before it commits."""
    stopped, go_on = threading.Event(), threading.Event()

    def stop():
        stopped.set()
        go_on.wait(2 * PATIENCE)

    def watch(execute, sql, *rest):
        if before and sql.replace('"', "").startswith(before):
            stop()
        return execute(sql, *rest)

    def hold():
        with connection.execute_wrapper(watch), transaction.atomic():
            work()
            stop()

    held = start(hold)
    try:
        assert stopped.wait(PATIENCE), held.exception(0)
        yield
    finally:
        go_on.set()
    held.result(PATIENCE)


def waits(future):
    """Whether it comes to wait for a lock, as opposed to finishing."""

    def is_waiting():
        return connection.cursor().execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()

    wait_for(lambda: future.done() or is_waiting(), "the thread", PATIENCE)
    return not future.done() or bool(future.result())


def on(gpu, number, **changes):
    logged = {"unit": "us", "value": 1, "log": f"log {number}", "command": f"bench {gpu}"}
    document = run(number, {"launch": logged}, id=f"{gpu}-{number}", device={"id": f"gpu{gpu}"})
    return document | changes


def assert_in_order():
    commits = Commit.objects.all()
    assert {one.id: one.position for one in commits} == ordering.positions(commits)
    assert [one.key for one in Run.objects.all() if one.position != one.commit.position] == []


def test_an_open_upload_holds_up_neither_another_testbed_nor_a_heartbeat(lab, start):
    lab.store([on(0, 1), on(1, 1)])
    with held_open(start, lambda: lab.store([on(0, 2)])):
        assert not waits(start(lab.store, [on(1, 1, id="again"), on(2, 5)]))
        assert not waits(start(lambda: Agent(lab).beat() and None))
    assert Run.objects.count() == 5


def test_two_uploads_that_rename_a_followed_suite_at_once_do_not_deadlock(lab, start):
    def in_suite(suite, gpu, number):
        return on(gpu, number, results=[{"benchmark": "launch", "unit": "us", "value": 1, "suite": suite}])

    lab.store([in_suite("old", gpu, 1) for gpu in (0, 1)])
    lab.project.rules.create(suite="old", least_effect=5)
    with held_open(start, lambda: lab.store([in_suite("new", 0, 2)]), before="UPDATE results_series"):
        other = start(lab.store, [in_suite("new", 1, 2)])
        assert waits(other)
    other.result(PATIENCE)
    assert Run.objects.count() == 4
    assert [rule.suite for rule in lab.project.rules.all()] == ["new"]


def test_an_upload_overtakes_one_that_brings_the_same_new_rows_and_has_written_its_results(lab, start):
    with held_open(start, lambda: lab.store([on(0, 1)]), before="INSERT INTO results_text"):
        assert not waits(start(lab.store, [on(1, 1)]))
    assert [model.objects.count() for model in (Machine, Branch, Setup)] == [1, 1, 1]
    assert Commit.objects.count() == 2
    assert Text.objects.count() == 3
    (result,) = lab.get("runs/0-1/")["results"]
    assert (result["log"], result["command"]) == ("log 1", "bench 0")
    assert_in_order()


def test_uploads_to_one_testbed_take_turns(lab, start):
    lab.store([on(0, 1), on(1, 2), on(1, 3)])
    with held_open(start, lambda: lab.store([run(2, {"new": 1})]), before="INSERT INTO results_series"):
        second = start(lab.store, [run(3, {"new": 1})])
        assert waits(second)
    second.result(PATIENCE)
    assert len(lab.points("new")) == 2


def test_an_id_that_is_on_its_way_to_another_testbed_is_a_conflict(lab, start):
    with held_open(start, lambda: lab.store([on(0, 1, id="same")]), before="INSERT INTO results_text"):
        second = start(lab.store, [on(1, 5, id="same")])
        assert waits(second)
    assert isinstance(second.exception(PATIENCE), RunConflictError)


def test_the_sides_of_a_pairing_find_each_other(lab, start):
    base, head = paired_runs((1, 2), {"launch": 1}, {"launch": 1})
    lab.store([on(0, 1), on(1, 2)])
    with held_open(start, lambda: lab.store([base | {"device": {"id": "gpu1"}}])):
        second = start(lab.store, [head])
        assert waits(second)
    second.result(PATIENCE)
    assert Pairing.objects.get().base.key == base["id"]


def test_the_projects_lock_waits_for_an_upload_and_holds_up_the_next(lab, start):
    with held_open(start, lambda: lab.store([on(0, 1)])):
        locker = start(transaction.atomic(lab.project.lock))
        assert waits(locker)
    locker.result(PATIENCE)
    with held_open(start, lab.project.lock):
        assert waits(start(lab.store, [on(1, 1)]))


def test_reordering_commits_moves_a_run_that_was_on_its_way(lab, start):
    lab.store([on(0, 2), on(1, 2), on(2, 2)])
    with held_open(start, lambda: lab.store([on(1, 2, id="on-its-way")])):
        late_parent = on(2, 1, commit=commit(1, time=minute(30)), started_at=minute(31))
        second = start(lab.store, [late_parent])
        assert waits(second)
    second.result(PATIENCE)
    assert Run.objects.get(key="on-its-way").position > Run.objects.get(key="2-1").position
    assert_in_order()


def test_the_review_does_not_pass_over_a_run_with_a_lower_id_that_is_on_its_way(lab, start):
    lab.upload([on(0, 1), on(1, 1)])
    with held_open(start, lambda: lab.store([on(0, 2)])):
        lab.store([on(1, 1, id="overtakes", purpose="experiment")])
        reviewing = start(review.review, lab.project)
        assert waits(reviewing)
    reviewing.result(PATIENCE)
    assert Review.objects.get().run_id < Run.objects.get(key="0-2").id


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.sampled
def test_racing_uploads_store_each_shared_row_once_and_in_order(lab, start, seed):
    """Two threads share each device, spell names and hashes differently, and go in orders of their own."""
    together, numbers = threading.Barrier(8), range(1, 9)

    def upload(thread):
        chance = random.Random(f"{seed} {thread}")
        for number in sorted(numbers, key=lambda n: n + chance.uniform(0, 1.5)):
            told = commit(number, branch=f"b{number % 3}" + " " * (thread % 2))
            told["hash"] = sha(number)[: chance.choice([10, 40, 40])]
            document = on(
                thread // 2,
                number,
                id=f"{thread}-{number}",
                commit=told,
                started_at=minute(number + chance.random()),
                machine={"name": "lab-1" + " " * (thread % 2)},
                driver={"name": "acme", "version": str(number)},
            )
            together.wait(PATIENCE)
            lab.store([document])

    for future in [start(upload, thread) for thread in range(8)]:
        future.result(2 * PATIENCE)
    counts = [model.objects.count() for model in (Machine, Device, Testbed, Branch, Setup, Commit, Text, Run)]
    assert counts == [1, 4, 4, 3, 8, 9, 12, 64]
    for one in Commit.objects.exclude(parent=None):
        assert one.first_run_at == min(one.runs.values_list("started_at", flat=True))
    assert_in_order()
