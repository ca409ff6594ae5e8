import re
from pathlib import Path

import pytest

from tests.support.documents import history, step

ROOT = Path(__file__).parents[1]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_example_run_is_accepted(lab):
    assert lab.ok("POST", "runs/", example("run-document.md", "json").encode())["result_count"] == 3


def test_the_example_receiver_accepts_the_sites_signature_and_no_other(lab, hook):
    receiver = {}
    exec(example("notifications.md", "python"), receiver)
    lab.ok("POST", "channels/", {"kind": "webhook", "url": hook.url, "secret": "right"})
    lab.upload(history(24, step(20)))
    (request,) = hook.requests
    verdicts = [
        receiver["is_genuine"](secret, request.headers, request.body) for secret in ("right", "wrong")
    ]
    assert verdicts == [True, False]
