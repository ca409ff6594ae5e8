from django.utils import timezone

from benchsite import stats
from benchsite.regressions import quarantine
from benchsite.regressions.alerts import regroup
from benchsite.regressions.models import Quarantine
from tests.support.documents import history, step
from tests.support.pages import member

NAMES = ("copy", "fill", "launch", "map", "scan")


def test_series_that_make_the_detector_throw_are_left_out_shown_and_tried_again(
    lab, client, monkeypatch, caplog
):
    def fragile(lines, detect=stats.detect_together):
        if any(line.values[0] < 0 for line in lines):
            raise ZeroDivisionError
        return detect(lines)

    documents = history(24, step(20), NAMES)
    for document in documents:
        for result in document["results"][1::3]:
            result["value"] -= 100
    with monkeypatch.context() as broken:
        broken.setattr(stats, "detect_together", fragile)
        lab.upload(documents)
    left_out = sorted(lab.series(name)["id"] for name in ("fill", "scan"))
    assert lab.get("status/") == {"pending": 0, "unanalysed_series": left_out}
    assert sorted(change["benchmark"] for change in lab.only_alert()["changes"]) == ["copy", "launch", "map"]
    assert "Analysis fails for 2 series" in member(client, lab, "viewer").get("/projects/lab/").text
    assert caplog.text.count("ZeroDivisionError\n") >= 2

    Quarantine.objects.update(retry_at=timezone.now())
    quarantine.retry_due()
    lab.settle()
    assert (lab.get("status/"), lab.only_alert()["change_count"]) == ({"pending": 0}, 5)


def test_an_alert_whose_cause_cannot_be_worked_out_is_raised_and_announced_anyway(lab, slack, monkeypatch):
    monkeypatch.setattr(regroup, "explain", lambda group: 1 / 0)
    lab.upload(history(24, step(20)))
    assert ("cause failed" in lab.only_alert()["reasoning"], len(slack)) == (True, 1)
