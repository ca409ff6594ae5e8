import json
import re
import ssl
import subprocess
import sys

import httpx
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from tests.support import needs
from tests.support.deployment import COMPOSE
from tests.support.docs import ROOT
from tests.support.services import listening, wait_for


@pytest.fixture
def browser(deployment, tmp_path):
    """A client of nginx, which runs docker/nginx.conf with the addresses and the certificate of this test."""
    authority, port = trustme.CA(), deployment.proxy_port
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    server = (ROOT / "docker" / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    server = re.sub(r":800(\d);", lambda found: f":{deployment.webs[int(found[1])].port};", server)
    server = re.sub(r"/etc/ssl/[^;]+", "site.pem", server)
    folders = "".join(
        f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders}\n{server} }}"
    )
    command = [
        needs.program("nginx", "nginx", "/usr/sbin:/usr/bin"),
        "-p",
        tmp_path,
        "-c",
        "nginx.conf",
        "-e",
        "stderr",
    ]
    authority.configure_trust(trust := ssl.create_default_context())
    with (
        subprocess.Popen(command) as nginx,
        httpx.Client(base_url=f"https://localhost:{port}", verify=trust, trust_env=False) as client,
    ):
        try:
            wait_for(lambda: listening(port), "nginx")
            yield client
        finally:
            nginx.kill()


def test_people_and_collectors_work_through_the_tls_proxy(deployment, team, browser):
    home = str(browser.base_url)
    root, token = home + team.api.base_url.path, {"Authorization": team.api.headers["Authorization"]}
    assert {browser.post(f"{root}runs/", json=run, headers=token).status_code for run in team.runs} == {201}
    team.ends_well()
    assert f"{home}/projects/{team.slug}/alerts/" in json.dumps(team.slack.messages)
    assert browser.get(f"{root}runs/?limit=1", headers=token).json()["next"].startswith(root)

    page = f"/projects/{team.slug}/"
    form = {
        "username": "admin",
        "password": re.search(r"password (\w+)", deployment.migrate.log.read_text())[1],
    }
    assert "max-age" in browser.get("/login/").headers["Strict-Transport-Security"]
    form |= {"csrfmiddlewaretoken": browser.cookies["csrftoken"], "next": page}
    shown = browser.post("/login/", data=form, headers={"Origin": home}, follow_redirects=True)
    assert "1 alert needs attention" in shown.text
    assert all(cookie.secure for cookie in browser.cookies.jar)
    plain = httpx.get(deployment.url + page, headers={"X-Forwarded-Proto": "http"}, trust_env=False)
    assert plain.headers["Location"] == home + page


def test_the_settings_pass_djangos_check_for_deployment(deployment):
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    assert "no issues (0 silenced)" in subprocess.check_output(command, env=deployment.env, text=True)


def test_metrics_add_up_the_processes_of_a_web_server_and_every_log_line_is_json(deployment, team):
    def uploads():
        reply = httpx.get(
            f"{deployment.url}/metrics",
            headers={"Authorization": "Bearer for-prometheus-alone"},
            trust_env=False,
        )
        samples = (one for family in text_string_to_metric_families(reply.text) for one in family.samples)
        return sum(one.value for one in samples if one.name == "benchsite_upload_seconds_count")

    before = uploads()
    for run in team.runs:
        team.api.post("runs/", json=run, headers={"Connection": "close"})
    assert uploads() == before + len(team.runs)
    team.ends_well()
    lines = [json.loads(line) for one in deployment.containers for line in one.log.read_text().splitlines()]
    assert all(line.keys() >= {"time", "level", "logger", "message"} for line in lines)
    logged = [line["status"] for line in lines if line.get("path") == f"{team.api.base_url.path}runs/"]
    assert logged == [201] * len(team.runs)


def test_the_health_checks_and_the_readiness_route_see_the_workers(deployment):
    assert all(wait_for(one.healthy, one.name, pause=0.3) for one in deployment.containers)
    wait_for(
        lambda: httpx.get(f"{deployment.url}/readyz", trust_env=False).json()["workers"] == "ok", "a sweep"
    )


def test_every_service_has_a_health_check_and_no_image_runs_as_root():
    assert [name for name, service in COMPOSE.items() if "test" not in service["healthcheck"]] == ["migrate"]
    users = [
        re.findall(r"^USER (\d+)", one.read_text(), re.MULTILINE) for one in ROOT.glob("docker/*.Dockerfile")
    ]
    assert users == [["10001"], ["10001"]]
