import re

import pytest

from tests.support.documents import noisy, run
from tests.support.pages import MARKUP
from tests.support.site import Site, settle


def nightly(number, machine, model):
    """SubmitKernel slows with the driver at run 20 on a B580, where Sobel begins to fail at 24."""
    slow = number >= 20 and model == "B580"

    def timed(name, level, **params):
        samples = [noisy(level, name, params, number, machine, n) for n in range(5)]
        return {"benchmark": name, "params": params, "unit": "us", "samples": samples}

    results = [
        timed("SubmitKernel", 13 if slow else 10, queue="in-order"),
        timed(MARKUP, 26 if slow else 20, **{MARKUP: "%{x}<b>b</b>"}),
        *(timed("Copy", size, size=f"{size}KB") for size in (4, 64, 1024)),
        {"benchmark": "Sobel", "status": "failed", "message": MARKUP}
        if slow and number >= 24
        else timed("Sobel", 7),
    ]
    return run(
        number, {}, machine=machine, model=model, version="2.0" if number >= 20 else "1.0", results=results
    )


@pytest.fixture(scope="session")
def busy_site(tmp_path_factory):
    """A running site with 26 nights on two machines, the second of which is named in markup."""
    with Site(tmp_path_factory.mktemp("busy")) as site, site.project() as api:
        site.api = api
        site.password = re.search(r"password (\w+)", site.log.read_text())[1]
        for number in range(26):
            site.api.post("runs/", json=nightly(number, "lab-1", "B580"))
            site.api.post("runs/", json=nightly(number, MARKUP, "H100") | {"id": f"other-{number}"})
        site.api.post("notes/", json={"run": "lab-1-10", "text": MARKUP})
        settle(site.api)
        yield site
