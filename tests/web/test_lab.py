from datetime import timedelta

from django.utils import timezone

from tests.support.agent import BROKEN, Agent, investigations, with_gap
from tests.support.documents import history, sha, step
from tests.support.github import TOKEN
from tests.support.pages import member

ROOT = "/projects/lab/"


def test_a_maintainer_starts_follows_and_cancels_a_bisection_on_the_alerts_page(lab, client):
    with_gap(lab, history(46, step(27)), 10, 42)
    # The lab bisects recent news by itself.
    lab.project.alerts.update(notifiable_at=timezone.now() - timedelta(days=8))
    member(client, lab, "maintainer")
    alert, agent = lab.only_alert(), Agent(lab, lambda n: BROKEN if n == 26 else step(27)(n))
    page = f"{ROOT}alerts/{alert['id']}/"
    assert 'value="bisect"' not in client.get(page).text
    assert "Not started" in client.post(f"{page}investigate/", {"kind": "bisect"}, follow=True).text
    agent.claim()
    assert 'value="bisect"' in client.get(page).text
    assert "is queued on lab-1" in client.post(f"{page}investigate/", {"kind": "bisect"}, follow=True).text
    cancel = f"{ROOT}investigations/{investigations(lab, alert)[0]['id']}/cancel/"
    assert "Cancelled: maintainer" in client.post(cancel, follow=True).text
    client.post(f"{page}investigate/", {"kind": "bisect"})
    agent.work()
    shown = client.get(page).text
    assert (shown.count('class="at-fault"'), "build failed" in shown) == (2, True)


def test_a_maintainer_asks_for_a_pull_request_cancels_it_and_retires_the_machine(lab, client):
    member(client, lab, "maintainer")
    Agent(lab, pull_requests=True).claim()
    assert "full hash" in str(client.post(f"{ROOT}lab/", {"revision": "main"}).context["form"].errors)
    asked = {"revision": f" {sha(9)} ", "pull_request": 7}
    assert "Queued on lab-1" in client.post(f"{ROOT}lab/", asked, follow=True).text
    assert "cancelled" in client.post(lab.all("jobs/")[0]["page"], follow=True).text
    retire = f"{ROOT}machines/{lab.project.machines.get().id}/retire/"
    assert "Take it back" in client.post(retire, {"retire": ""}, follow=True).text
    assert "Retire it" in client.post(retire, follow=True).text


def test_an_admin_adds_github_and_never_sees_its_token_again(lab, client, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    member(client, lab, "admin")
    client.post(f"{ROOT}settings/channels/new/github/", {"repository": "acme/driver", "secret": TOKEN})
    page = f"{ROOT}settings/channels/{lab.project.channels.get().id}/"
    client.post(page, {"repository": "acme/runtime"})
    stored = lab.project.channels.get()
    assert stored.repository == "acme/runtime"
    assert stored.secret == TOKEN
    assert stored.url == "https://api.github.com"
    assert TOKEN not in client.get(page).text
