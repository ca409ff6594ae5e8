import pytest

from benchsite.contract.figures import number
from benchsite.contract.markdown import code
from tests.support.documents import commit, history, minute, noisy, run, sha, step


def verdicts(reply):
    return [(row["where"].split()[0], row["benchmark"], row["verdict"]) for row in reply["results"]]


def versions(*changes):
    return lambda n: {"version": f"{1 + sum(n >= at for at in changes)}.0"}


def test_two_commits_are_compared_on_every_device_that_measured_both(lab):
    lab.upload([*history(21, step(20)), *history(21, machine="lab-2"), *history(20, machine="lab-3")])
    for base in (f"&base={sha(19)[:8]}", ""):
        reply = lab.get(f"compare/?by=commit&head={sha(20)}{base}")
        assert (verdicts(reply)[0], len(reply["pairs"]), reply["base"]) == (
            ("lab-1", "launch", "worse"),
            2,
            sha(19)[:10],
        )
    assert len(lab.get(f"compare/?by=commit&head={sha(20)}&machine=lab-2")["pairs"]) == 1


def test_commits_are_compared_on_one_driver_where_that_was_measured(lab):
    lab.upload([*history(21, step(20), setup=versions(20)), run(19, {"launch": 13}, version="2.0", at=30)])
    reply = lab.get(f"compare/?by=commit&base={sha(19)}&head={sha(20)}")
    assert (reply["pairs"][0]["base"], reply["verdicts"]["worse"]) == (["lab-1-19-at-30"], 0)


def test_driver_versions_are_compared_by_their_nearest_runs_not_their_whole_eras(lab):
    lab.upload(history(40, lambda n: 20 if n < 10 or n >= 25 else 10, setup=versions(20)))
    forward, back = (
        lab.get(f"compare/?by=driver&base={old}&head={new}") for old, new in (("1.0", "2.0"), ("2.0", "1.0"))
    )
    (pair,) = forward["pairs"]
    assert (pair["base"], pair["head"]) == (
        [f"lab-1-{n}" for n in (17, 18, 19)],
        [f"lab-1-{n}" for n in (20, 21, 22)],
    )
    assert (back["pairs"][0]["base"], forward["verdicts"]["worse"]) == (pair["head"], 0)
    assert [one["suspect"] for one in forward["differences"]] == ["driver", "commit"]


def test_a_candidate_driver_is_judged_on_the_commit_that_it_was_tried_with(lab):
    trials = [
        run(12, {"launch": v}, version="rc", purpose="experiment", at=50 + n)
        for n, v in enumerate([12, 99, 12.1])
    ]
    lab.upload([*history(20), *trials])
    reply = lab.get("compare/?by=driver&base=1.0&head=rc")
    assert (reply["pairs"][0]["base"], reply["results"][0]["head"], reply["verdicts"]["worse"]) == (
        ["lab-1-12"],
        12.1,
        1,
    )
    assert [one["suspect"] for one in reply["differences"]] == ["driver"]


def test_installs_kept_side_by_side_as_variants_make_one_matrix(lab):
    for version, level in (("5", 10), ("6", 10), ("7", 15)):
        runs = (
            run(
                0,
                {"launch": noisy(level, n, noise=0.002)},
                at=10 * int(version) + n,
                version=version,
                variant=version,
                commit=None,
            )
            for n in range(6)
        )
        lab.upload(runs)
    testbed = lab.all("testbeds/")[0]["id"]
    assert [cell["verdict"] for cell in lab.get(f"matrix/?testbed={testbed}")["results"][0]["cells"]] == [
        "same",
        "worse",
    ]
    assert lab.get(f"compare/?by=driver&base=6&head=7&testbed={testbed}")["verdicts"]["worse"] == 1


def test_devices_are_compared_at_the_newest_commit_that_both_measured(lab):
    lab.upload([*history(20, step(15)), *history(12, lambda n: 5, machine="lab-2")])
    one, other = (testbed["id"] for testbed in lab.all("testbeds/"))
    reply = lab.get(f"compare/?by=device&base={one}&head={other}")
    assert (reply["pairs"][0]["base"], verdicts(reply)) == (["lab-1-11"], [("lab-2", "launch", "better")])


def test_devices_that_share_no_commit_are_compared_on_the_default_branch(lab):
    release = run(9, {"launch": 1}, commit=commit(9, branch="release/1"))
    lab.upload([*history(3), release, run(5, {"launch": 5}, machine="lab-2")])
    one, other = (testbed["id"] for testbed in lab.all("testbeds/"))
    assert lab.get(f"compare/?by=device&base={one}&head={other}")["pairs"][0]["base"] == ["lab-1-2"]


def test_a_device_on_trial_is_compared_by_its_experiments(lab):
    lab.upload([*history(8), run(5, {"launch": 5}, machine="lab-2", purpose="experiment")])
    one, other = (testbed["id"] for testbed in lab.all("testbeds/"))
    (pair,) = lab.get(f"compare/?by=device&base={one}&head={other}")["pairs"]
    assert (pair["base"], pair["head"]) == (["lab-1-5"], ["lab-2-5"])


def test_the_matrix_puts_first_what_the_newest_driver_broke(lab):
    def values(n):
        levels = {"early": step(10)(n), "late": step(20)(n), "steady": 10, "breaks": None if n >= 20 else 10}
        return {"always": None} | {name: level and noisy(level, name, n) for name, level in levels.items()}

    lab.upload(run(n, values(n), **versions(10, 20)(n)) for n in range(30))
    route = f"matrix/?testbed={lab.all('testbeds/')[0]['id']}"
    matrix = lab.get(route)
    assert [(one["against"], one["version"]) for one in matrix["columns"]] == [("1.0", "2.0"), ("2.0", "3.0")]
    assert [row["label"] for row in matrix["results"]] == ["breaks", "late", "always", "early", "steady"]
    (early,) = lab.get(f"{route}&baseline=1.0&q=EAR")["results"]
    assert [round(cell["percent"], -1) for cell in early["cells"]] == [30, 30]


def test_the_matrix_shows_what_the_newer_driver_lost_but_not_what_only_it_measured(lab):
    def values(n):
        return {"kept": noisy(10, "kept", n, noise=0.002), "dropped" if n < 10 else "added": 10}

    lab.upload(run(n, values(n), **versions(10)(n)) for n in range(20))
    rows = lab.get(f"matrix/?testbed={lab.all('testbeds/')[0]['id']}")["results"]
    assert {row["label"]: row["cells"][0]["verdict"] for row in rows} == {
        "dropped": "missing",
        "kept": "same",
    }


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("by=driver&head=1.0", 400),
        ("by=colour&head=x", 400),
        ("by=commit&head=abcdef0", 404),
        ("by=device&base=x&head=y", 404),
    ],
)
def test_sides_that_name_nothing_are_refused(lab, query, status):
    assert lab.call("GET", f"compare/?{query}").status_code == status


def test_markdown_lists_what_moved_and_folds_the_rest(lab):
    lab.upload(run(n, {"a|b @all": noisy(step(20)(n), n), "steady": noisy(10, n)}) for n in range(21))
    shown, folded = lab.call("GET", "compare/markdown/?head=lab-1-20").text.split("<details>")
    assert (r"| worse | `a\|b @all` |" in shown, "`steady`" in shown, "`steady`" in folded) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize(("text", "span"), [("a`b``", "``` a`b`` ```"), ("x\n# y", "`x # y`"), ("", "")])
def test_no_text_breaks_out_of_its_code_span(text, span):
    assert code(text) == span


def test_a_regression_is_what_is_new_and_not_muted(lab):
    lab.ok("POST", "rules/", {"benchmark": "muted*", "muted": True})
    before = {"always": None, "breaks": 1, "skipped": {"status": "skipped"}, "muted a": 1, "muted b": 1}
    after = dict.fromkeys([*before, "new"]) | {"muted b": 9}
    lab.upload(run(n, before if n < 8 else after) for n in range(9))
    reply = lab.get("compare/?head=lab-1-8")
    assert [row["label"] for row in reply["results"][:3]] == ["breaks", "new", "skipped"]
    assert ([row["regressed"] for row in reply["results"]], reply["regressed"]) == (
        [True] * 3 + [False] * 3,
        3,
    )
    text = lab.call("GET", "compare/markdown/?head=lab-1-8").text
    assert ("| failed before too | `always`" in text, "| worse, muted | `muted b`" in text) == (True, True)


def test_a_rate_that_falls_to_a_tenth_is_worse_than_a_time_that_doubles(lab):
    def values(n):
        rate = {"unit": "GB/s", "value": step(8, 1)(n)}
        return {"a time": step(8, 20)(n), "rate": rate, "a gain": step(8, 6)(n), "gain": step(8, 1)(n)}

    lab.upload(run(n, values(n), **versions(8)(n)) for n in range(12))
    testbed = lab.all("testbeds/")[0]["id"]
    for route in ("compare/?head=lab-1-8", f"matrix/?testbed={testbed}"):
        assert [row["label"] for row in lab.all(route)] == ["rate", "a time", "gain", "a gain"]
    worst = [row["label"] for row in lab.all("series/?order=worse&limit=1")]
    assert worst == ["rate", "a time", "a gain", "gain"]


@pytest.mark.parametrize(
    "odd_runs",
    [
        [run(2, {"launch": 10}, version="3.0", purpose="confirm", at=99)],
        [
            run(
                99,
                {"launch": 10},
                version="3.0",
                commit=commit(99, branch="old", parent=None, time=minute(7)),
            )
        ],
        [run(n, {"launch": 10}, version=v, commit=None, at=n) for n, v in ((5, "2.0"), (20, "3.0"))],
    ],
    ids=["an old commit measured again", "another branch", "no commit"],
)
def test_odd_runs_do_not_stand_for_a_driver_version(lab, odd_runs):
    lab.upload([*history(15, setup=versions(5, 10)), *odd_runs])
    (pair,) = lab.get("compare/?by=driver&base=2.0&head=3.0")["pairs"]
    assert pair["base"] + pair["head"] == [f"lab-1-{n}" for n in range(7, 13)]


@pytest.mark.parametrize(("value", "text"), [(9999.7, "10,000"), (9999.4, "9999"), (-0.0, "0")])
def test_a_number_is_rounded_before_its_form_is_chosen(value, text):
    assert number(value) == text
