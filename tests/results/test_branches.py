"""Stale clones, force-pushes and merged branches."""

import pytest

from tests.support.documents import commit, history, minute, run, sha, step

UNPUSHED = commit(90, parent=sha(1))


def numbered(numbers):
    return [run(n, {"launch": n}) for n in numbers]


def values(lab):
    return [point["value"] for point in lab.points()]


def tell(lab, head, *commits, **fields):
    document = {"branch": "main", "head": sha(head), "commits": commits, "may_lag": True} | fields
    return lab.ok("POST", "commits/", document)


@pytest.mark.parametrize("pushed", [False, True])
def test_a_head_that_lags_drops_nothing(lab, pushed):
    lab.store(numbered(range(5)))
    for head in (1, 4, 2):
        tell(lab, head, pushed=pushed)
        assert values(lab) == [0, 1, 2, 3, 4]


def test_an_unconfirmed_head_on_a_fork_neither_drops_commits_nor_becomes_the_head(lab):
    lab.store(numbered(range(5)))
    tell(lab, 4, pushed=True)
    assert tell(lab, 90, UNPUSHED) == {"branch": "main", "head": sha(4), "dropped": 0}
    assert values(lab) == [0, 1, 2, 3, 4]


def test_a_stale_clone_that_speaks_first_keeps_no_later_run_off_the_trend(lab):
    tell(lab, 91, commit(0), commit(1), UNPUSHED, commit(91))
    lab.store(numbered(range(5)))
    tell(lab, 4)
    assert values(lab) == [0, 1, 2, 3, 4]


def test_a_confirmed_head_drops_commits_and_only_another_brings_them_back(lab):
    lab.store(numbered(range(5)))
    tell(lab, 90, UNPUSHED, pushed=True)
    assert values(lab) == [0, 1]
    tell(lab, 4)
    assert values(lab) == [0, 1]
    tell(lab, 4, pushed=True)
    assert values(lab) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("unpushed", "head_known"), [(1, False), (1, True), (2, True)])
def test_runs_of_unpushed_work_withdraw_no_alert(lab, unpushed, head_known):
    lab.upload(history(26, step(18)))
    if head_known:
        tell(lab, 25, pushed=True)
    own = history(90 + unpushed, start=90)
    own[0]["commit"] = commit(90, parent=sha(5))
    lab.upload(own)
    assert lab.only_alert()["first_bad"]["commit"] == sha(18)


def test_commits_without_a_head_are_only_linked(lab):
    lab.store(run(n, {"launch": n}, at=50 - n, commit={"hash": sha(n)}) for n in (0, 2))
    lab.ok("POST", "commits/", {"branch": "topic", "commits": [commit(n) for n in range(3)]})
    assert values(lab) == [0, 2]
    assert [(one.name, one.head) for one in lab.project.branches.all()] == [("main", None)]


@pytest.mark.parametrize(("parent", "head_known"), [(sha(17), False), (sha(17), True), (sha("inner"), True)])
def test_a_commit_that_the_branch_went_on_without_is_evidence_only(lab, parent, head_known):
    lab.upload(history(24))
    if head_known:
        tell(lab, 23)
    inside = {"hash": sha("inside"), "parent": parent, "time": minute(20.2)}
    lab.upload(run(20, {"launch": 30}, at=at, commit=inside) for at in (40, 41, 42))
    assert len(values(lab)) == 24
    assert lab.alerts() == []
    assert lab.get("runs/lab-1-20-at-40/")["on_trend"] is False


def test_a_late_run_of_a_first_parent_is_on_the_trend(lab):
    lab.store(numbered([0, 1, 4, 5, 6]))
    lab.store(numbered([2, 3]))
    assert values(lab) == list(range(7))


def test_a_commit_that_was_set_aside_returns_with_a_newer_descendant(lab):
    lab.store(numbered(range(6)))
    lab.store([run(7, {"launch": 7}, commit=commit(7, parent=sha(1), time=minute(2.1)))])
    assert 7 not in values(lab)
    lab.store(numbered([8]))
    assert 7 in values(lab)


def test_a_clones_word_on_a_merge_takes_nothing_off_the_trend(lab):
    lab.store(numbered(range(3)))
    lab.ok("POST", "commits/", {"branch": "main", "merged": [sha(1)]})
    lab.store([run(1, {"launch": 1}, at=9)])
    assert values(lab) == [0, 1, 1, 2]
