from datetime import timedelta
from urllib.parse import quote

import pytest

from benchsite.regressions.models import Change
from tests.support.documents import START, commit, history, minute, noisy, run, sha, step
from tests.support.pages import MARKUP, member

TAGS = "base=v1&head=v2"


def tag(lab, **numbers):
    commits = [commit(n) for n in range(max(numbers.values()) + 1)]
    tags = {name: sha(number) for name, number in numbers.items()}
    lab.ok("POST", "commits/", {"branch": "main", "commits": commits, "tags": tags})


def night(n, machine="lab-1", slow=True, **changes):
    """From commit 10, `copy` takes twice as long and `read` is a quarter faster."""
    late = slow and n >= 10
    levels = {
        "copy": ("memory", "us", 200 if late else 100),
        "read": ("memory", "GB/s", 125 if late else 100),
        "launch": ("overhead", "us", 7),
    }
    values = {
        name: {"suite": suite, "unit": unit, "value": noisy(level, name, n, machine, noise=0.001)}
        for name, (suite, unit, level) in levels.items()
    }
    return run(n, values, machine=machine, **changes)


def labels(rows):
    return [row["label"] for row in rows]


def page(client, lab, address):
    return member(client, lab, "viewer").get(f"/projects/lab/{address}").content.decode()


@pytest.fixture
def released(lab):
    lab.store([*map(night, range(20)), *(night(n, "lab-2", slow=False) for n in range(20))])
    tag(lab, v1=5, v2=15)
    return lab


def test_each_suite_and_device_has_its_speedup(released):
    report = released.get(f"release/?{TAGS}")
    first, second = ({one["suite"]: one for one in device["suites"]} for device in report["devices"])
    assert first["memory"]["speedup"] == pytest.approx(0.625**0.5, rel=0.005)
    assert first["memory"]["interval"][0] < 0.625**0.5 < first["memory"]["interval"][1] < 0.8
    assert [one["verdict"] for one in (*first.values(), *second.values())] == ["slower", *["same"] * 3]
    assert report["overall"]["speedup"] == pytest.approx(0.625 ** (1 / 6), rel=0.005)
    assert labels(report["losses"]) == ["copy"]
    assert labels(report["wins"]) == ["read"]
    assert report["caveats"] == []


def test_a_tag_is_set_against_the_one_before_and_its_address_says_so(released):
    report = released.get("release/?head=v2")
    assert report["base"] == "v1"
    assert report["page"].endswith(f"/projects/lab/releases/?{TAGS}")


@pytest.mark.parametrize(
    ("head", "base"),
    [("v1.2", "release/v1.1"), ("v1.2-rc2", "v1.2-rc1"), ("tools-4", "tools-3"), (sha(19), "v1.2")],
)
def test_the_tag_before_is_one_of_the_same_kind(lab, head, base):
    lab.store(map(night, range(20)))
    names = ["tools-3", "release/v1.1", "v1.2-rc1", "tools-4", "v1.2-rc2", "latest", "v1.2", "nightly"]
    tag(lab, **{name: 2 * number + 2 for number, name in enumerate(names)})
    assert lab.get(f"release/?head={head}")["base"] == base


def test_a_bad_rerun_of_a_tag_does_not_make_it_slower(lab):
    def measured(n, factor=1, **changes):
        return run(n, {f"b{one}": noisy(10 * factor, one, n, factor) for one in range(6)}, **changes)

    lab.store([*map(measured, range(20)), measured(15, 1.6, at=30)])
    overall = lab.get(f"release/?base={sha(5)}&head={sha(15)}")["overall"]
    assert overall["verdict"] == "unsure"
    assert overall["interval"][0] < 1 < overall["interval"][1]


def test_a_gain_and_a_later_loss_in_other_benchmarks_are_not_taken_for_noise(lab):
    levels = {"compute": step(10, to=8), "memory": step(13, to=14)}
    lab.store(run(n, {name: noisy(level(n), name, n) for name, level in levels.items()}) for n in range(25))
    overall = lab.get(f"release/?base={sha(5)}&head={sha(20)}")["overall"]
    assert overall["verdict"] == "slower"
    assert overall["interval"] == pytest.approx([(0.8 * 1.4) ** -0.5] * 2, rel=0.02)


def test_an_alert_is_not_fixed_while_its_main_change_holds(lab):
    levels = {"peak": step(10, to=700), "a": step(10, until=14), "b": step(10, until=14)}
    lab.upload([run(n, {name: noisy(one(n), name, n) for name, one in levels.items()}) for n in range(22)])
    report = lab.get(f"release/?base={sha(5)}&head={sha(20)}")
    assert [one["remaining"] for one in report["alerts_opened"]] == [1]
    assert report["alerts_fixed"] == []


def test_a_narrowed_report_says_so(released):
    assert (
        "covers only: `suite memory`" in released.call("GET", f"release/markdown/?{TAGS}&suite=memory").text
    )


def test_comparisons_go_by_suite(released):
    whole = released.get(f"compare/?by=commit&{TAGS}&machine=lab-1")
    assert {one["suite"]: round(one["speedup"], 2) for one in whole["suites"]} == {
        "memory": 0.79,
        "overhead": 1,
    }
    narrowed = released.get(f"compare/?by=commit&{TAGS}&suite=overhead")
    assert labels(narrowed["results"]) == ["launch", "launch"]
    assert narrowed["regressed"] == 0
    assert released.get(f"release/?{TAGS}&suite=overhead")["overall"]["rows"] == 2


@pytest.mark.parametrize("narrowing", ["suite=memroy", "metric=none"])
def test_a_misspelt_suite_or_metric_cannot_pass_a_gate(released, narrowing):
    assert released.call("GET", f"compare/?by=commit&{TAGS}&{narrowing}").status_code == 404


def test_muted_benchmarks_count_in_no_speedup(released):
    released.ok("POST", "rules/", {"benchmark": "copy", "muted": True})
    assert released.get(f"compare/?by=commit&{TAGS}&machine=lab-1")["speedup"] == pytest.approx(
        1.118, rel=0.005
    )
    assert released.get(f"release/?{TAGS}")["losses"] == []


def test_noise_that_a_run_shares_is_not_taken_for_a_slowdown(lab):
    warmth = lambda n: 1.03 if n == 15 else 1 if n == 5 else noisy(1, n, noise=0.02)  # noqa: E731
    lab.store(
        run(n, {f"b{one}": noisy(warmth(n), one, n, noise=0.001) for one in range(30)}) for n in range(20)
    )
    overall = lab.get(f"release/?base={sha(5)}&head={sha(15)}")["overall"]
    assert overall["speedup"] == pytest.approx(1 / 1.03, rel=0.002)
    assert overall["verdict"] == "unsure"


def test_a_gain_on_one_device_does_not_hide_a_loss_on_another(lab):
    lab.store([*history(12, step(6)), *history(12, step(6, to=5), machine="lab-2")])
    text = lab.call("GET", f"release/markdown/?base={sha(2)}&head={sha(9)}").content.decode()
    assert "is faster than" in text
    assert "It is slower on 1 of 2 testbeds." in text


def test_two_variants_of_one_device_are_not_counted_as_two_devices(lab):
    lab.store([*history(12, step(6)), *(run(n, {"launch": 10}, id=f"b-{n}", variant="b") for n in range(12))])
    text = lab.call("GET", f"release/markdown/?base={sha(2)}&head={sha(9)}").content.decode()
    assert "on 2 testbeds." in text


def test_two_lone_runs_give_no_interval(lab):
    lab.store([run(1, {"launch": 10}), run(2, {"launch": 20})])
    overall = lab.get(f"release/?base={sha(1)}&head={sha(2)}")["overall"]
    assert overall == {
        "suite": None,
        "speedup": pytest.approx(0.5),
        "interval": None,
        "verdict": "unsure",
        "rows": 1,
    }


def test_an_unmeasured_tag_is_stood_in_for_by_a_near_ancestor_only(lab):
    lab.store([*(night(n) for n in range(20) if n != 15), *(night(n, "stopped") for n in range(9))])
    tag(lab, v1=5, v2=15)
    report = lab.get(f"release/?{TAGS}")
    assert [one["head"]["commit"] for one in report["devices"]] == [sha(14)]
    assert [one["kind"] for one in report["caveats"]] == ["stand_in"]
    assert [(one["where"].split()[0], one["lacks"]) for one in report["unmeasured"]] == [("stopped", "head")]


def test_what_one_side_lacks_or_fails_is_listed_and_counts_in_no_figure(lab):
    before, after = {"kept": 1, "old": 1, "broken": 1}, {"kept": 1, "new": 9, "broken": None}
    lab.store(run(n, after if n >= 15 else before) for n in range(16))
    report = lab.get(f"release/?base={sha(5)}&head={sha(15)}")
    assert [labels(report[name]) for name in ("only_base", "only_head", "failures")] == [
        ["old"],
        ["new"],
        ["broken"],
    ]
    assert report["overall"]["rows"] == 1


def test_a_replaced_card_is_not_compared(lab):
    swapped = history(8, machine="lab-2", setup=lambda n: {"model": "B580" if n < 4 else "H100"})
    lab.store([*history(8), *swapped])
    report = lab.get(f"release/?base={sha(1)}&head={sha(7)}")
    assert [one["lacks"] for one in report["unmeasured"]] == ["like hardware"]


def test_alerts_are_listed_where_they_began_and_where_they_ended(lab):
    lab.upload(history(45, step(15, until=30)))
    alert = lab.only_alert()["id"]

    def listed(base, head):
        report = lab.get(f"release/?base={sha(base)}&head={sha(head)}")
        return [
            [(one["id"], one["remaining"]) for one in report[name]]
            for name in ("alerts_opened", "alerts_fixed")
        ]

    assert listed(14, 15) == [[(alert, 1)], []]
    assert listed(15, 29) == [[], []]
    assert listed(29, 30) == [[], [(alert, 0)]]
    assert listed(5, 40) == [[(alert, 0)], [(alert, 0)]]
    assert listed(30, 40) == [[], []]


def test_an_alert_is_not_fixed_by_the_recovery_of_a_few_series(lab):
    levels = {"one": step(15, until=30), "two": step(15), "three": step(15)}
    lab.upload(run(n, {name: noisy(level(n), name, n) for name, level in levels.items()}) for n in range(45))
    report = lab.get(f"release/?base={sha(5)}&head={sha(40)}")
    assert [(one["changes"], one["remaining"]) for one in report["alerts_opened"]] == [(3, 2)]
    assert report["alerts_fixed"] == []


def test_a_release_branch_does_not_have_what_came_after_its_fork(lab):
    patched = run(
        25, {"launch": 10}, id="patch", commit=commit(25, hash=sha("patch"), parent=sha(10), branch="1.x")
    )
    lab.upload([*history(30, step(15)), patched])
    report = lab.get(f"release/?base={sha('patch')}&head={sha(29)}")
    assert [one["id"] for one in report["alerts_opened"]] == [lab.only_alert()["id"]]
    assert lab.get(f"release/?base={sha(5)}&head={sha('patch')}")["alerts_opened"] == []


def test_dates_compare_the_newest_night_of_each_even_on_one_commit(lab):
    days = [START.replace(hour=1) - timedelta(days=20 - day) for day in range(15)]
    lab.store(
        run(
            0,
            {"launch": noisy(20 if n == 14 else 10, n)},
            id=f"day-{n}",
            started_at=day.isoformat(),
            commit={"hash": sha(0)},
        )
        for n, day in enumerate(days)
    )
    (device,) = lab.get(f"release/?by=date&base={days[7].date()}&head={days[14].date()}")["devices"]
    assert device["base"]["runs"] == ["day-7"]
    assert device["head"]["runs"] == ["day-14"]


def test_drivers_are_reported_on_and_the_matrix_goes_by_suite(lab):
    lab.store([*(night(n, version=f"{1 + (n >= 10)}.0") for n in range(20)), night(3, "old")])
    report = lab.get("release/?by=driver&base=1.0&head=2.0")
    assert labels(report["losses"]) == ["copy"]
    assert [one["lacks"] for one in report["unmeasured"]] == ["head"]
    assert [(one["kind"], one["names"]) for one in report["caveats"]] == [("differs", ["commit"])]
    table = lab.get(f"matrix/?testbed={report['devices'][0]['testbed']}&suite=overhead")
    assert labels(table["results"]) == ["launch"]
    assert table["columns"][0]["regressed"] == 0


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("head=v1", 400, "no tag comes before v1"),
        ("base=v1&head=v9", 404, "no commit or tag v9"),
        (f"base=v1&head={sha(5)}", 400, "the same commit"),
        ("by=date&base=monday&head=2026-01-01", 400, "expected a date"),
        ("by=date&base=0001-01-01&head=9999-12-31", 404, "nothing was measured by 0001-01-01"),
        (f"by=date&base={quote(minute(9))}&head={quote(minute(2))}", 400, "must be earlier"),
        ("by=driver&head=1.0", 400, "name the driver"),
    ],
    ids=range(7),
)
def test_sides_that_make_no_report_say_why(lab, query, status, words):
    lab.store(history(6))
    tag(lab, v1=5)
    reply = lab.call("GET", f"release/?{query}")
    assert reply.status_code == status
    assert words in reply.json()["error"]


def test_users_text_stays_text_in_the_page_and_the_markdown(lab, client):
    result = lambda n: {"suite": MARKUP, "unit": "us", "value": noisy(step(10)(n), n)}  # noqa: E731
    lab.upload(run(n, {MARKUP: result(n), "other": 1}, machine=MARKUP, id=f"r{n}") for n in range(16))
    tag(lab, v1=5, **{MARKUP: 15})
    query = f"?head={quote(MARKUP)}"
    text = lab.call("GET", f"release/markdown/{query}").content.decode()
    assert f"| `{MARKUP}` | **0.7" in text
    assert not any(MARKUP in outside for outside in text.split("`")[::2])
    for address in ("releases/", f"releases/{query}"):
        shown = page(client, lab, address)
        assert "&lt;img" in shown
        assert MARKUP not in shown


def test_compare_names_its_runs_searches_and_keeps_the_benchmark(released, client):
    (launch,) = released.all("series/?benchmark=launch&machine=lab-1")
    address = "compare/?base=lab-1-9&head=lab-1-10"
    link = f'series/{launch["id"]}/">launch'
    assert f"{sha(10)[:10]} Change 10" in page(client, released, address).partition('class="verdict"')[2]
    assert link not in page(client, released, address)
    assert link in page(client, released, f"{address}&q=LAUN")
    assert link in page(client, released, f"{address}&series={launch['id']}")


def test_the_drivers_page_opens_on_a_trend_and_explains_its_cells(lab, client):
    values = lambda n: {"spills": 0, "old": 1} if n < 6 else {"spills": 4}  # noqa: E731
    lab.store([run(0, {"launch": 1}, machine="a-trial", purpose="experiment")])
    lab.store(run(n, values(n), version=f"{1 + (n >= 6)}.0") for n in range(9))
    table = page(client, lab, "drivers/").partition('class="matrix"')[2].partition("</table>")[0]
    assert "against 1.0" in table
    assert ">from zero<" in table
    assert ">not measured<" in table


def test_a_bad_night_as_the_base_is_no_speedup(lab):
    lab.store([run(n, {"copy": noisy(300 if n == 60 else 100, "copy", n, noise=0.002)}) for n in range(62)])
    tag(lab, v1=60, v2=61)
    overall = lab.get(f"release/?{TAGS}")["overall"]
    assert overall["speedup"] == pytest.approx(3, rel=0.02)
    assert overall["verdict"] == "unsure"


def test_a_gain_in_one_suite_does_not_hide_a_loss_in_another(lab, client):
    def result(suite, level, n):
        return {
            "suite": suite,
            "unit": "us",
            "value": noisy(level if n >= 10 else 100, suite, n, noise=0.001),
        }

    lab.store([run(n, {"copy": result("memory", 25, n), "add": result("math", 150, n)}) for n in range(20)])
    tag(lab, v1=5, v2=15)
    text = page(client, lab, f"releases/?{TAGS}")
    assert "v2 is faster than v1" in text
    assert "It is slower in 1 of 2 suites." in text


def test_a_device_with_a_number_on_one_side_is_not_counted_as_covered(lab, client):
    lab.store([run(n, {"a": 1}) for n in (1, 2)] + [run(n, {f"b{n}": 1}, machine="lab-2") for n in (1, 2)])
    tag(lab, v1=1, v2=2)
    assert "That covers 1 result on 1 testbed." in page(client, lab, f"releases/?{TAGS}")


def test_a_suites_report_shows_an_alert_by_its_confirmed_changes_in_that_suite(lab):
    def result(suite, level, n):
        return {
            "suite": suite,
            "unit": "us",
            "value": noisy(level if n >= 10 else 100, suite, n, noise=0.001),
        }

    lab.upload([run(n, {"copy": result("memory", 400, n), "add": result("math", 150, n)}) for n in range(20)])
    tag(lab, v1=5, v2=15)
    (alert,) = lab.get(f"release/?{TAGS}&suite=math")["alerts_opened"]
    assert alert["title"].startswith("add is ")
    assert "more" not in alert["title"]
    Change.objects.filter(series__suite="math").update(basis=Change.Basis.ONE_POINT)
    assert lab.get(f"release/?{TAGS}&suite=math")["alerts_opened"] == []
