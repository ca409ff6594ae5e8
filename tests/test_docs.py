import re

import pytest

from tests.support.docs import ROOT, examples
from tests.support.documents import history, step

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    index = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in index] == []


def test_the_example_run_is_accepted(lab):
    assert lab.ok("POST", "runs/", examples("run-document.md", "json")[0].encode())["result_count"] == 3


def test_the_example_receiver_accepts_the_sites_signature_and_no_other(lab, hook):
    receiver = {}
    exec(examples("notifications.md", "python")[0], receiver)
    lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url, "secret": "right"})
    lab.upload(history(24, step(20)))
    (request,) = hook.requests
    verdicts = [
        receiver["is_genuine"](secret, request.headers, request.body) for secret in ("right", "wrong")
    ]
    assert verdicts == [True, False]
