"""How long a running site takes to serve each page of one project, and the data that its charts fetch.

    BENCHSITE_URL=… BENCHSITE_PROJECT=… python -m tests.perf.pages USER PASSWORD

Each time is the median of 11 requests, and is also given as a multiple of the list of projects, which does
little besides logging in.
"""

import os
import statistics
import sys
import time
from urllib.parse import urlencode

import httpx


def logged_in(url, user, password):
    client = httpx.Client(base_url=url, trust_env=False, timeout=120)
    client.get("/login/")
    fields = {"username": user, "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    assert client.post("/login/", data=fields).is_redirect, "the login failed"
    return client


def addresses(client, slug):
    """The heaviest instance of each page: the widest alert, the largest run, every device at once."""
    api, pages = f"/api/v1/projects/{slug}/", f"/projects/{slug}/"

    def rows(route):
        return client.get(api + route).raise_for_status().json()["results"]

    alert = max(rows("alerts/?limit=1000"), key=lambda one: one["change_count"])
    run = max(rows("runs/?limit=1000"), key=lambda one: one["result_count"])
    series = client.get(f"{api}alerts/{alert['id']}/").json()["changes"][0]
    twins = [one["id"] for one in rows(f"series/?{urlencode({'benchmark': series['benchmark']})}")][:4]
    testbeds = [one["id"] for one in rows("testbeds/")]
    drivers = [one["version"] for one in client.get(f"{api}testbeds/{run['testbed']}/").json()["drivers"]]
    commits = {"base": alert["last_good"]["commit"], "head": alert["first_bad"]["commit"]}
    result = rows(f"runs/{run['id']}/")[0]["series"]
    overview = client.get(pages).text
    machine = overview[overview.index(f"{pages}machines/") :].partition('"')[0]
    suite = max(rows("suites/"), key=lambda one: one["series"])["name"]
    dashboard = client.get(f"{api}dashboards/").json()["results"][:1]
    days = sorted(one["started_at"][:10] for one in rows("runs/?limit=1000"))
    return {
        "projects": "/",
        "overview": pages,
        "alerts": f"{pages}alerts/",
        "alert": f"{pages}alerts/{alert['id']}/",
        "suites": f"{pages}benchmarks/",
        "a suite": f"{pages}benchmarks/?{urlencode({'suite': suite} if suite else {'ungrouped': 'true'})}",
        "cases": f"{pages}benchmarks/?{urlencode({'benchmark': series['benchmark']})}",
        "series": f"{pages}benchmarks/?order=worse",
        "search": f"{pages}benchmarks/?q=kernel+order",
        "timeline": f"{pages}series/{twins[0]}/?{urlencode({'with': twins[1:]}, doseq=True)}",
        "its four lines": f"{api}timeline/?{urlencode({'line': twins}, doseq=True)}",
        "compare runs": f"{pages}compare/?head={run['id']}",
        "compare commits": f"{pages}compare/?by=commit&{urlencode(commits)}",
        "compare drivers": f"{pages}compare/?by=driver&base={drivers[-2]}&head={drivers[-1]}",
        "compare devices": f"{pages}compare/?by=device&base={testbeds[0]}&head={testbeds[-1]}",
        "driver matrix": f"{pages}drivers/?testbed={run['testbed']}",
        "releases": f"{pages}releases/",
        "report, commits": f"{pages}releases/?{urlencode(commits)}",
        "report, dates": f"{pages}releases/?by=date&base={days[len(days) // 4]}&head={days[-1]}",
        "report, drivers": f"{pages}releases/?by=driver&base={drivers[-2]}&head={drivers[-1]}",
        "dashboard": f"{pages}dashboards/" + "".join(f"{one['id']}/" for one in dashboard),
        "runs": f"{pages}runs/",
        "run": f"{pages}runs/{run['id']}/?series={result}",
        "machine": machine,
        "lab": f"{pages}lab/",
        "subscriptions": f"{pages}subscriptions/",
        "settings": f"{pages}settings/",
        "thresholds": f"{pages}settings/thresholds/",
    }


def milliseconds(client, address):
    times = []
    for _ in range(11):
        started = time.perf_counter()
        client.get(address).raise_for_status()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    with_login = logged_in(os.environ["BENCHSITE_URL"], *sys.argv[1:3])
    found = addresses(with_login, os.environ["BENCHSITE_PROJECT"])
    taken = {name: milliseconds(with_login, address) for name, address in found.items()}
    for name, figure in taken.items():
        print(f"{name:16} {figure:6.0f} ms {figure / taken['projects']:6.1f}×")
