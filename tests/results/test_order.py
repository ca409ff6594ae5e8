import random

import pytest

from benchsite.results.models import Commit
from tests.support.documents import commit, minute, run, sha


def order(lab, query=""):
    return [point["value"] for point in lab.points(query=query)]


def numbered(number, **changes):
    return run(number, {"launch": number}, **changes)


@pytest.mark.parametrize("seed", range(4))
def test_ancestry_beats_wrong_and_missing_clocks_in_any_order_of_arrival(lab, seed):
    rng = random.Random(seed)
    times = [rng.choice([None, minute(0), minute(rng.uniform(-99, 99))]) for _ in range(12)]
    documents = [numbered(n, at=rng.uniform(0, 99), commit=commit(n, time=times[n])) for n in range(12)]
    lab.store(rng.sample(documents, 12))
    assert order(lab) == list(range(12))


def test_without_ancestry_commit_time_beats_run_time(lab):
    lab.store(numbered(n, at=50 - n, commit=commit(n, parent=None)) for n in (2, 0, 1))
    assert order(lab) == [0, 1, 2]


def test_with_only_hashes_or_no_commit_run_time_decides(lab):
    lab.store(numbered(n, commit={"hash": sha(n)} if n % 2 else None) for n in (3, 0, 2, 1))
    assert order(lab) == [0, 1, 2, 3]
    assert [point["commit"] for point in lab.points()] == [None, sha(1), None, sha(3)]


def test_reruns_sit_with_their_commit_in_the_order_that_they_ran(lab):
    lab.store([run(1, {"launch": 3}, at=90), numbered(4), run(1, {"launch": 2}, at=80), numbered(1)])
    assert order(lab) == [1, 2, 3, 4]


def test_a_late_run_of_an_undated_parent_does_not_push_its_child_past_later_commits(lab):
    lab.store(numbered(n, commit=commit(n, time=None)) for n in (2, 5))
    lab.store([numbered(1, at=99, commit=commit(1, time=None))])
    assert order(lab) == [1, 2, 5]


@pytest.mark.parametrize("spellings", [(sha(1)[:7], sha(1).upper()), (sha(1), sha(1)[:9])])
def test_a_prefix_is_the_same_commit_as_its_full_hash(lab, spellings):
    lab.store(run(n, {"launch": 1}, commit={"hash": spelling}) for n, spelling in enumerate(spellings))
    assert [point["commit"] for point in lab.points()] == [sha(1), sha(1)]


def test_a_revision_number_is_no_prefix_of_a_longer_one(lab):
    lab.store(numbered(n, commit={"hash": name}) for n, name in enumerate(["1234567", "12345678"]))
    assert Commit.objects.count() == 2


def test_an_ambiguous_prefix_is_refused(lab):
    lab.store(numbered(n, commit={"hash": f"abcdef1{n}{'0' * 32}"}) for n in (1, 2))
    reply = lab.call("POST", "runs/", numbered(3, commit={"hash": "abcdef1"}))
    assert (reply.status_code, "more digits" in reply.json()["error"]) == (400, True)


@pytest.mark.parametrize("parent", [2, 3])
def test_a_commit_cannot_be_its_own_ancestor(lab, parent):
    lab.store([numbered(3)] if parent == 3 else [])
    reply = lab.call("POST", "runs/", numbered(2, commit=commit(2, parent=sha(parent))))
    assert (reply.status_code, "circle" in reply.json()["error"]) == (400, True)


def test_a_branch_head_orders_commits_that_had_only_hashes(lab):
    lab.store(numbered(n, at=50 - n, commit={"hash": sha(n)}) for n in (0, 2, 4))
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(4), "commits": [commit(n) for n in range(5)]})
    assert order(lab) == [0, 2, 4]


def test_only_a_new_head_drops_force_pushed_commits_and_their_runs_stay_viewable(lab):
    rewritten = commit(7, parent=sha(1))
    lab.store([*map(numbered, range(3)), numbered(7, commit=rewritten)])
    assert order(lab) == [0, 1, 2, 7]
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(7), "commits": [rewritten]})
    lab.store([numbered(2, at=60)])
    assert order(lab) == [0, 1, 7]
    assert lab.get("runs/lab-1-2/")["on_trend"] is False
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(2)})
    assert order(lab) == [0, 1, 2, 2]


def test_a_short_list_of_commits_does_not_drop_older_history(lab):
    lab.store(map(numbered, (0, 5, 10)))
    lab.ok("POST", "commits/", {"branch": "main", "head": sha(10), "commits": [commit(9), commit(10)]})
    assert order(lab) == [0, 5, 10]


def test_an_unknown_head_is_refused(lab):
    reply = lab.call("POST", "commits/", {"branch": "main", "head": sha(9), "commits": [commit(1)]})
    assert (reply.status_code, reply.json()["field"], Commit.objects.count()) == (400, "head", 0)


def test_a_release_branch_inherits_the_history_before_its_fork(lab):
    lab.store([numbered(9, commit=commit(9, parent=sha(2), branch="release")), *map(numbered, range(5))])
    assert order(lab, "?branch=release") == [0, 1, 2, 9]
    assert order(lab) == [0, 1, 2, 3, 4]


def test_a_lab_that_never_measures_the_default_branch_still_has_a_timeline(lab):
    lab.store(numbered(n, commit=commit(n, branch="master")) for n in range(2))
    assert order(lab) == [0, 1]


def test_experiments_and_pull_requests_stay_off_the_timeline(lab):
    lab.store([numbered(1), numbered(2, purpose="experiment"), numbered(3, pull_request={"number": 7})])
    assert order(lab) == [1]


def test_points_page_back_in_time(lab):
    lab.store(map(numbered, range(5)))
    pages = lab.all(f"series/{lab.series()['id']}/points/?limit=2")
    assert [point["value"] for point in pages] == [3, 4, 1, 2, 0]
