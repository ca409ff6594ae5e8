import re

import pytest

from tests.support.docs import ROOT, examples
from tests.support.documents import history, step


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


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
