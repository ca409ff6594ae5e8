"""Faults in mid-work, all but the last on two web servers, two workers, beat, PostgreSQL and Redis."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
import redis

from tests.support import receivers
from tests.support.documents import history, step
from tests.support.services import free_port, wait_for
from tests.support.site import Site, settle


def test_a_web_server_killed_in_mid_upload_stores_nothing_and_the_other_takes_the_retry(deployment, team):
    team.upload(team.runs[:20])
    settle(team.api)
    # The mark is the last thing that an upload writes.
    with ThreadPoolExecutor() as pool, deployment.blocking_writes_to("results_pendinganalysis") as stuck:
        attempt = pool.submit(team.upload, team.runs[20:21])
        (killed := stuck()).kill()
        with pytest.raises(httpx.TransportError):
            attempt.result()
    other = f"{deployment.webs[1].url}{team.api.base_url.path}runs/"
    assert [team.api.post(other, json=run).status_code for run in team.runs[19:]] == [200, 201, 201, 201, 201]
    killed.start()
    wait_for(killed.healthy, "the web server", pause=0.3)
    team.ends_well()


def test_the_analysis_of_a_killed_worker_is_finished_by_the_other(deployment, team):
    team.upload(team.runs[:20])
    with deployment.blocking_writes_to("regressions_alert") as stuck:
        # One run alone, as a later upload would wait for the project's lock, which the stuck worker holds.
        team.upload(team.runs[20:21])
        (killed := stuck()).kill()
    team.upload(team.runs[21:])
    team.ends_well()
    killed.start()


def test_a_worker_that_freezes_and_wakes_after_another_took_its_series_adds_nothing(deployment, team):
    with deployment.blocking_writes_to("regressions_change") as stuck:
        team.upload()
        (frozen := stuck()).signal(signal.SIGSTOP)
    try:
        team.ends_well()
    finally:
        frozen.signal(signal.SIGCONT)
    wait_for(
        lambda: "Traceback" in frozen.log.read_text() or "interrupted" in frozen.log.read_text(), "it to wake"
    )
    team.ends_well()


def test_uploads_to_both_web_servers_at_once_and_twice_over_count_once(deployment, team):
    addresses = [f"{web.url}{team.api.base_url.path}runs/" for web in deployment.webs]
    with ThreadPoolExecutor(8) as pool:
        replies = [[pool.submit(team.api.post, to, json=run) for to in addresses] for run in team.runs]
    assert {tuple(sorted(one.result().status_code for one in pair)) for pair in replies} == {(200, 201)}
    team.ends_well()


def test_uploads_do_not_wait_for_redis_and_analysis_catches_up(deployment, team):
    team.upload(team.runs[:10])
    # Frozen is worse than gone: a call gets no refusal, only silence.
    deployment.redis.process.send_signal(signal.SIGSTOP)
    try:
        assert set(team.upload(team.runs[10:17])) == {201}
        deployment.redis.stop()
        assert set(team.upload(team.runs[17:])) == {201}
        assert httpx.get(f"{deployment.url}/readyz", trust_env=False).json()["ready"]
        wait_for(lambda: "broker is unreachable" in deployment.webs[0].log.read_text(), "the warning")
        assert team.api.get("status/").json()["pending"]
    finally:
        deployment.redis.stop()
        deployment.redis.start()
    team.ends_well()


def test_work_whose_messages_were_flushed_from_redis_is_swept_up(deployment, team):
    with redis.Redis(port=deployment.redis.port) as broker:
        for worker in deployment.workers:
            worker.signal(signal.SIGSTOP)
        try:
            # Each frozen worker still has a call waiting, which would carry one message out of harm's way.
            wait_for(lambda: not broker.info("clients")["blocked_clients"], "the workers' calls to lapse")
            team.upload()
            wait_for(lambda: broker.llen("celery"), "a message")
            time.sleep(0.5)
            broker.flushall()
        finally:
            for worker in deployment.workers:
                worker.signal(signal.SIGCONT)
    team.ends_well()


def test_a_crash_of_postgresql_loses_no_run_and_repeats_no_message(deployment, team):
    """It goes down after Slack has the message, and before the site has recorded that."""
    team.upload(team.runs[:20])
    team.slack.meanwhile.append(deployment.postgresql.stop)
    with suppress(httpx.HTTPStatusError):
        team.upload(team.runs[20:23])
    try:
        wait_for(lambda: team.slack.messages and not deployment.webs[0].healthy(), "the crash", pause=0.3)
        with pytest.raises(httpx.HTTPStatusError) as refused:
            team.upload(team.runs[23:])
        page = httpx.get(f"{deployment.url}/projects/{team.slug}/", trust_env=False)
        for reply in (refused.value.response, page):
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
        time.sleep(2)
    finally:
        deployment.postgresql.start()
    assert team.upload()[:20] == [200] * 20
    team.ends_well()


def test_messages_wait_out_a_mail_server_and_a_slack_that_are_down(deployment, team):
    port = free_port()
    team.api.post("channels/", json={"kind": "email", "to": ["team@example.com"]})
    team.api.post("channels/", json={"kind": "slack", "url": f"http://127.0.0.1:{port}/services/SECRET-PATH"})
    team.upload()

    def failing():
        return [one["kind"] for one in team.api.get("channels/").json()["results"] if one["last_error"]]

    wait_for(
        lambda: failing() == ["email", "slack"] and team.slack.messages, "two of three to fail", pause=0.2
    )
    with receivers.mail_server(deployment.mail_port) as smtp, receivers.webhook_server(port) as slack:
        slack.refusals.append((503, {"Retry-After": "1"}))
        team.ends_well()
    assert (len(smtp.messages), len(slack.messages), failing()) == (1, 1, [])
    assert not any("SECRET-PATH" in one.log.read_text() for one in deployment.containers)


def test_a_series_whose_analysis_fails_holds_up_no_other(deployment, team):
    team.upload(team.runs[:1])
    (broken,) = team.api.get("series/?benchmark=fill").json()["results"]
    with deployment.postgresql.connect() as database:
        database.execute(
            f"ALTER TABLE regressions_change ADD CONSTRAINT fault CHECK (series_id <> {broken['id']})"
        )
        try:
            team.upload(team.runs[1:])
            team.ends_well(changes=2)
            assert team.api.get("status/").json() == {"pending": 0, "unanalysed_series": [broken["id"]]}
        finally:
            database.execute("ALTER TABLE regressions_change DROP CONSTRAINT fault")
        database.execute("UPDATE regressions_quarantine SET retry_at = now()")
    wait_for(lambda: team.api.get("status/").json() == {"pending": 0}, "the retry", pause=0.2)
    team.ends_well()


def test_a_whole_site_on_sqlite_is_killed_amid_uploads_and_loses_none(tmp_path):
    with Site(tmp_path) as site, receivers.webhook_server() as hook:
        api = site.project()
        api.post("channels/", json={"kind": "slack", "url": hook.url})
        documents = [run for n in range(4) for run in history(24, step(20), machine=f"lab-{n}")]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda document: api.post("runs/", json=document), documents[::2]))
            site.kill()
            site.start()
            replies = list(pool.map(lambda document: api.post("runs/", json=document), documents))
        assert [reply.status_code for reply in replies] == [200, 201] * 48
        settle(api)
        (alert,) = api.get("alerts/").json()["results"]
        # A kill between sending a message and recording that repeats it.
        assert (alert["change_count"], len(hook.messages) in (1, 2)) == (4, True)
