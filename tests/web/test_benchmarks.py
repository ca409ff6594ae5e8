import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from tests.support.documents import history, run, step
from tests.support.pages import member

PAGE = "/projects/lab/benchmarks/"


@pytest.fixture
def admin(client, lab):
    return member(client, lab, "admin")


def links(reply):
    return {
        name: unescape(address)
        for address, name in re.findall(r'class="title" href="(.*?)">(.*?)<', reply.text)
    }


def words(reply):
    return " ".join(strip_tags(reply.text).split())


def night(number, machine="lab-1"):
    """From run 8, both copies on lab-1 take twice as long and its triad has four times the bandwidth."""
    late = number >= 8 and machine == "lab-1"
    results = [
        *(
            {"benchmark": "copy", "params": {"size": size}, "unit": "us", "value": 10 + 10 * late}
            for size in ("64KB", "8KB")
        ),
        {"benchmark": "triad", "unit": "GB/s", "value": 400 if late else 100},
    ]
    others = [{"benchmark": "launch", "unit": "us", "value": 5}]
    return run(number, {}, machine=machine, results=[one | {"suite": "memory"} for one in results] + others)


def test_the_page_leads_from_suites_to_benchmarks_to_overlaid_cases(lab, admin):
    lab.upload(night(n, machine) for n in range(14) for machine in ("lab-1", "lab-2"))
    suites = links(admin.get(PAGE))
    assert list(suites) == ["memory", "Ungrouped"]
    assert list(links(admin.get(PAGE + suites["Ungrouped"]))) == ["launch"]
    benchmarks = links(admin.get(PAGE + suites["memory"]))
    assert list(benchmarks) == ["copy", "triad"]
    cases = admin.get(PAGE + benchmarks["copy"])
    assert list(links(cases)) == ["size=8KB", "size=64KB"]
    assert "lab-1 20 us +100% worse lab-2 10 us +0.0%" in words(cases)
    assert len(admin.get(links(cases)["size=8KB"]).context["lines"]) == 2
    assert list(links(admin.get(f"{PAGE}?q=triad+lab-2"))) == ["triad"]


def test_a_groups_speed_is_a_geometric_mean_and_its_alerts_are_those_that_it_links_to(lab, admin):
    lab.upload(night(n, machine) for n in range(14) for machine in ("lab-1", "lab-2"))
    copy, launch, triad = lab.all("benchmarks/")
    assert [round(one["speed"], 1) for one in (copy, launch, triad)] == [-29.3, 0, 100]
    assert copy["trend"] == [100] * 8 + [70.711] * 6
    assert [one["open_alerts"] for one in (copy, launch, triad)] == [1, 0, 0]
    assert lab.all("suites/")[0]["speed"] == pytest.approx(0, abs=1e-6)
    (address,) = re.findall(r'href="([^"]*)">1 open alert<', admin.get(PAGE).text)
    assert admin.get(unescape(address)).context["page"].paginator.count == 1
    assert lab.all("suites/?machine=lab-2")[0]["open_alerts"] == 0

    lab.ok("POST", "rules/", {"benchmark": "triad", "muted": True})
    assert round(lab.all("suites/")[0]["speed"], 1) == -29.3


def test_a_project_without_suites_opens_on_benchmarks_and_is_offered_patterns(lab, admin):
    lab.upload([run(1, dict.fromkeys(["api_l0 submit", "api_l0 wait", "api_ur wait", "solo run"], 1))])
    assert len(links(admin.get(PAGE))) == 4
    assert re.findall(r'hidden" name="benchmark" value="(.*?)"', admin.get(f"{PAGE}suites/").text) == [
        "api_*"
    ]
    saved = admin.post(f"{PAGE}suites/", {"benchmark": "api_*", "suite": "API"}, follow=True)
    assert "Put 3 benchmarks in the suite API." in saved.text
    assert list(links(admin.get(PAGE))) == ["API", "Ungrouped"]
    missed = admin.post(f"{PAGE}suites/", {"benchmark": "API_*", "suite": "API"}, follow=True)
    assert "This pattern groups no benchmark" in missed.text


def test_a_jump_in_the_newest_run_shows_beside_its_scaled_value(lab, admin):
    lab.upload(run(n, {"wave": {"unit": "ms", "value": 30_000 if n == 9 else 1000}}) for n in range(10))
    for query in ("q=wave", "benchmark=wave"):
        assert re.search(r"30 s ?newest \+2,900% ?before it \+0.0%", words(admin.get(f"{PAGE}?{query}")))
    assert "newest run -96.7%" in words(admin.get(PAGE))


def test_a_card_tells_a_rise_from_zero_from_a_series_without_a_change(lab, admin):
    lab.upload(run(n, {"spills": 5 * (n > 5)} | ({"new": 1} if n == 9 else {})) for n in range(10))
    assert "from zero" in words(admin.get(f"{PAGE}?q=spills"))
    assert "from zero" not in words(admin.get(f"{PAGE}?q=new"))


def test_muting_shows_wherever_the_series_does(lab, admin):
    lab.upload(history(3))
    pages = [
        PAGE,
        f"{PAGE}?q=launch",
        f"{PAGE}?benchmark=launch",
        f"/projects/lab/series/{lab.series()['id']}/",
    ]
    assert not any("muted</span>" in admin.get(page).text for page in pages)
    lab.ok("POST", "rules/", {"benchmark": "la*", "muted": True})
    assert all('"tag">muted</span>' in admin.get(page).text for page in pages)


@pytest.mark.parametrize(
    ("rule", "message", "cell"),
    [
        ({"benchmark": "l*"}, "Saved for 1 series.", "l* 1 muted"),
        ({"benchmark": "Launch"}, "This rule matches no series.", "Launch no match"),
        ({"suite": "memory"}, "This rule matches no series.", "memory no match"),
        ({"benchmark": "w*"}, "This rule has no effect", "w* overruled"),
    ],
)
def test_a_rule_says_what_it_covers(lab, admin, rule, message, cell):
    lab.store(history(1, step(1), names=("launch", "wait")))
    lab.ok("POST", "rules/", {"benchmark": "wait", "least_effect": 5})
    reply = admin.post("/projects/lab/settings/thresholds/", rule | {"muted": "on"}, follow=True)
    assert message in reply.text
    assert cell in words(reply)


def test_a_testbed_with_only_experiments_is_no_choice_for_an_overlay(lab, admin):
    lab.store([*history(1), *history(1, machine="lab-2"), *history(1, machine="desk", purpose="experiment")])
    own, other = lab.all("series/?on_trend=true")
    page = admin.get(f"/projects/lab/series/{own['id']}/")
    assert [title for title, _ in page.context["suggestions"]] == [other["where"]]


def test_a_label_leaves_out_what_an_import_could_not_name(lab):
    unnamed = {"device": {"id": "unknown"}, "driver": {"name": "unknown"}}
    lab.store([run(1, {"a": 1}, **unnamed), run(1, {"a": 1}, machine="unknown", **unnamed)])
    assert [one["where"] for one in lab.all("series/")] == ["lab-1", "unnamed device"]
