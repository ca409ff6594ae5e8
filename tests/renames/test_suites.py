"""What names a suite, a benchmark or a machine follows it, and what cannot is pointed out."""

import pytest
from django.test import Client

from benchsite.projects.models import User
from tests.support.documents import noisy, run

PAGES = "/projects/lab/"
PAGE = f"{PAGES}subscriptions/"
BEFORE = {"copy": "memory", "fill": "memory", "launch": "overhead"}
RENAMED = BEFORE | {"copy": "bandwidth", "fill": "bandwidth"}


def nights(numbers, suites=BEFORE, slow=(), **changes):
    def measured(name, number):
        value = noisy(13 if name in slow else 10, name, number)
        return {"suite": suites[name], "unit": "us", "value": value}

    return [run(number, {name: measured(name, number) for name in suites}, **changes) for number in numbers]


def person(lab, name, role="viewer"):
    user = User.objects.create(username=name, email=f"{name}@example.com")
    lab.project.memberships.create(user=user, role=role)
    client = Client()
    client.force_login(user)
    return client


def mailed(smtp):
    return sorted(address.split("@")[0] for listed in smtp.recipients for address in listed)


def group(lab, benchmark, suite):
    return lab.ok("POST", "suites/patterns/", {"benchmark": benchmark, "suite": suite})["id"]


def subscribed(client):
    return [str(one) for one in client.get(PAGE).context["subscriptions"]]


def notices(client):
    return " ".join(str(one) for one in client.get(PAGES).context.get("suite_notices") or [])


def rules(lab):
    return sorted(one["suite"] for one in lab.all("rules/"))


@pytest.fixture
def ada(lab, smtp):
    """Subscribes to the suite `memory`, which Bo owns and a channel mails to the team."""
    lab.upload(nights(range(10)))
    client = person(lab, "ada", "maintainer")
    client.post(PAGE, {"suite": "memory"})
    person(lab, "bo")
    lab.ok("POST", "owners/", {"suite": "memory", "owner": "bo"})
    lab.ok("POST", "channels/", {"kind": "email", "to": ["team@example.com"], "suites": ["memory"]})
    return client


def by_upload(lab):
    return RENAMED


def by_a_new_pattern(lab):
    group(lab, "????", "bandwidth")
    return BEFORE


def by_a_changed_pattern(lab):
    group(lab, "????", "interim")
    return by_a_new_pattern(lab)


def by_a_deleted_pattern(lab):
    pattern = group(lab, "????", "memory")
    lab.upload(nights([10], RENAMED))
    lab.ok("DELETE", f"suites/patterns/{pattern}/")
    return RENAMED


def one_benchmark_at_a_time(lab):
    group(lab, "copy", "bandwidth")
    group(lab, "fill", "bandwidth")
    return BEFORE


@pytest.mark.parametrize(
    "rename",
    [by_upload, by_a_new_pattern, by_a_changed_pattern, by_a_deleted_pattern, one_benchmark_at_a_time],
)
def test_everyone_follows_a_renamed_suite(lab, smtp, ada, rename):
    lab.upload(nights(range(11, 15), rename(lab), slow=["copy"]))
    assert mailed(smtp) == ["ada", "bo", "team"]
    assert lab.only_alert()["assignee"] == "bo"
    assert subscribed(ada) == ["the suite bandwidth"]
    assert lab.all("owners/") == [{"suite": "bandwidth", "owner": "bo"}]
    assert lab.all("channels/")[0]["suites"] == ["bandwidth"]
    assert notices(ada) == ""


def test_both_names_count_while_machines_take_up_the_new_one(lab, ada):
    lab.store(nights([9], machine="lab-2"))
    lab.ok("POST", "rules/", {"suite": "memory", "least_effect": 5})
    lab.store(nights([10], RENAMED | {"new": "bandwidth"}))
    assert subscribed(ada) == ["the suite memory", "the suite bandwidth"]
    assert rules(lab) == ["bandwidth", "memory"]
    lab.store(nights([10], RENAMED, machine="lab-2"))
    assert subscribed(ada) == ["the suite bandwidth"]
    assert rules(lab) == ["bandwidth"]
    assert notices(ada) == ""


def test_everyone_follows_a_new_name_that_only_a_new_machine_reports(lab, smtp, ada):
    lab.store(nights([9], RENAMED, machine="trial", purpose="experiment"))
    assert subscribed(ada) == ["the suite memory"]
    lab.upload(nights(range(10), RENAMED, machine="rack"))
    lab.upload(nights(range(10, 14), RENAMED, slow=["copy"], machine="rack"))
    assert mailed(smtp) == ["ada", "bo", "team"]


def test_everyone_follows_both_parts_of_a_split(lab, smtp, ada):
    lab.upload(nights(range(10, 14), BEFORE | {"copy": "copies"}, slow=["copy"]))
    assert mailed(smtp) == ["ada", "bo", "team"]
    assert subscribed(ada) == ["the suite memory", "the suite copies"]


@pytest.mark.parametrize(("slow", "told"), [("copy", ["ada", "bo"]), ("launch", [])])
def test_people_hear_of_what_left_for_another_suite_and_of_no_more(lab, smtp, ada, slow, told):
    group(lab, "copy", "overhead")
    lab.upload(nights(range(10, 14), slow=[slow]))
    assert mailed(smtp) == told
    assert lab.only_alert()["assignee"] == ""
    assert f"Channel {lab.all('channels/')[0]['id']} no longer" in notices(ada)
    assert "bo is no longer assigned" in notices(ada)


def test_people_still_hear_of_benchmarks_that_are_in_no_suite(lab, smtp):
    bare = dict.fromkeys(BEFORE, "")
    lab.upload(nights(range(10), bare))
    pattern = group(lab, "copy", "memory")
    (ada := person(lab, "ada")).post(PAGE, {"suite": "memory"})
    lab.ok("DELETE", f"suites/patterns/{pattern}/")
    lab.ok("POST", "benchmarks/merge/", {"old": "copy", "new": "move"})
    lab.upload(nights(range(10, 14), bare, slow=["copy"]))
    assert mailed(smtp) == ["ada"]
    assert subscribed(ada) == ["the suite memory, and move, which was in it"]
    assert "that suite is empty" in ada.get(PAGE).text
    group(lab, "move", "memory")
    assert subscribed(ada) == ["the suite memory"]


def test_a_suite_that_joins_another_keeps_that_ones_owner(lab, smtp, ada):
    person(lab, "cy")
    lab.ok("POST", "owners/", {"suite": "overhead", "owner": "cy"})
    group(lab, "????", "overhead")
    lab.upload(nights(range(10, 14), slow=["copy"]))
    assert mailed(smtp) == ["ada", "bo", "cy", "team"]
    assert lab.only_alert()["assignee"] == "cy"


def test_two_suites_that_swap_names_silence_nobody(lab, smtp, ada):
    swapped = {"copy": "overhead", "fill": "overhead", "launch": "memory"}
    lab.upload(nights(range(10, 14), swapped, slow=["copy"]))
    assert mailed(smtp) == ["ada", "bo", "team"]


@pytest.mark.parametrize("rename", [by_upload, by_a_new_pattern])
def test_a_mute_follows_a_renamed_suite(lab, ada, rename):
    lab.ok("POST", "rules/", {"suite": "memory", "muted": True})
    lab.upload(nights(range(10, 14), rename(lab), slow=["copy"]))
    assert lab.alerts() == []
    assert rules(lab) == ["bandwidth"]
    assert "The suite bandwidth is muted" in notices(ada)


@pytest.mark.parametrize(
    "suites", [dict.fromkeys(BEFORE, "overhead"), dict.fromkeys(BEFORE, "all")], ids=["old", "new"]
)
def test_a_mute_does_not_spread_to_other_benchmarks(lab, ada, suites):
    lab.ok("POST", "rules/", {"suite": "memory", "muted": True})
    lab.upload(nights(range(10, 14), suites, slow=["launch"]))
    assert "launch" in lab.only_alert()["title"]
    assert "Other rules now apply" in notices(ada)


def test_moving_a_benchmark_out_of_a_muted_suite_unmutes_its_history(lab, ada):
    lab.ok("POST", "rules/", {"suite": "memory", "muted": True})
    lab.upload(nights(range(10, 14), slow=["copy"]))
    group(lab, "copy", "steady")
    lab.settle()
    assert len(lab.alerts()) == 1


def test_maintainers_see_that_an_upload_has_muted_a_benchmark_until_one_dismisses_it(lab, ada):
    lab.ok("POST", "rules/", {"suite": "memory", "muted": True})
    lab.store(nights([10], BEFORE | {"launch": "memory"}))
    page = ada.get(PAGES)
    assert "launch moved from the suite overhead to the suite memory. A rule mutes" in page.text
    assert "A rule mutes" not in person(lab, "cy").get(PAGES).text
    ada.post(f"{PAGES}settings/notices/delete/", {"id": page.context["suite_notices"][0].id})
    assert notices(ada) == ""


@pytest.mark.parametrize(
    "fields", [{"benchmark": "copy"}, {"benchmark": "co*"}, {"suite": "memory"}], ids=str
)
def test_a_subscription_follows_a_benchmark_that_is_merged_into_another_suite(lab, smtp, fields):
    lab.upload(nights(range(8)))
    person(lab, "ada").post(PAGE, fields)
    later = {"move": "overhead", "fill": "memory", "launch": "overhead"}
    lab.store(nights([8, 9], later))
    lab.ok("POST", "benchmarks/merge/", {"old": "copy", "new": "move"})
    lab.upload(nights(range(10, 14), later, slow=["move"]))
    assert mailed(smtp) == ["ada"]


@pytest.mark.parametrize("fields", [{"device": "lab-1"}, {"device": "lab-*"}, {"suite": "memory"}], ids=str)
def test_a_subscription_follows_a_merged_machine(lab, smtp, fields):
    lab.upload(nights(range(8)))
    person(lab, "ada").post(PAGE, fields)
    lab.store(nights([8, 9], RENAMED, machine="rack"))
    lab.ok("POST", "machines/merge/", {"old": "lab-1", "new": "rack"})
    lab.upload(nights(range(10, 14), RENAMED, slow=["copy"], machine="rack"))
    assert mailed(smtp) == ["ada"]


def test_a_merge_leaves_no_subscription_twice(lab, smtp):
    lab.store([run(1, {"copy": 1}), run(2, {"move": 1})])
    ada = person(lab, "ada")
    for name in ("copy", "move"):
        ada.post(PAGE, {"benchmark": name})
    lab.ok("POST", "benchmarks/merge/", {"old": "copy", "new": "move"})
    assert subscribed(ada) == ["move"]
    assert "had that subscription already" in ada.post(PAGE, {"benchmark": "move"}, follow=True).text


def test_everyone_follows_a_new_machine_that_began_with_an_experiment(lab, smtp, ada):
    lab.store(nights([9], RENAMED, machine="rack", purpose="experiment", at=0))
    lab.upload(nights(range(10), RENAMED, machine="rack"))
    lab.upload(nights(range(10, 14), RENAMED, slow=["copy"], machine="rack"))
    assert mailed(smtp) == ["ada", "bo", "team"]


def test_a_new_variant_with_a_suite_of_its_own_is_no_move(lab, ada):
    lab.store(nights([9], RENAMED, variant="windows", at=0))
    assert subscribed(ada) == ["the suite memory"]
    assert lab.all("owners/") == [{"suite": "memory", "owner": "bo"}]


def test_a_mute_does_not_spread_to_a_new_machines_suite(lab, ada):
    lab.ok("POST", "rules/", {"suite": "memory", "muted": True})
    lab.upload(nights(range(10), RENAMED, machine="rack"))
    lab.upload(nights(range(10, 14), RENAMED, slow=["copy"], machine="rack"))
    assert "copy" in lab.only_alert()["title"]
    assert "Other rules now apply" in notices(ada)


def test_everyone_follows_a_rename_whose_pull_request_also_added_a_benchmark(lab, smtp, ada):
    later = RENAMED | {"new": "bandwidth"}
    lab.store(nights([9], machine="retired"))
    lab.store(nights([50], later, pull_request={"number": 3}, at=9.7))
    lab.upload(nights(range(10, 14), later, slow=["copy"]))
    assert mailed(smtp) == ["ada", "bo", "team"]
    assert lab.only_alert()["assignee"] == "bo"
