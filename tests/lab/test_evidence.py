"""Which runs a rerun takes as evidence."""

from benchsite.regressions.models import Change
from tests.support.agent import Agent, investigations
from tests.support.documents import history, run, step

SUSPECT = {"status": "suspect", "unit": "us", "value": 10, "message": "Validation failed"}


def rerun(lab, kind="regression"):
    alert = lab.only_alert(kind)
    lab.ok("POST", f"alerts/{alert['id']}/investigations/", {"kind": "confirm"})
    return alert


def test_a_rerun_that_is_suspect_again_shows_the_failure_again(lab):
    lab.upload(history(10) + [run(n, {"launch": SUSPECT}) for n in (10, 11)])
    agent = Agent(lab)
    agent.beat()
    alert = rerun(lab, "failure")
    for number, value in [(9, 10), (10, SUSPECT)]:
        job, document = agent.claim(), run(number, {"launch": value}, at=900 + number, purpose="confirm")
        lab.store([document])
        agent.report(job, runs=[document["id"]])
    assert investigations(lab, alert)[0]["conclusion"].startswith("The change showed again")


def test_a_rerun_on_another_model_of_the_pool_is_no_evidence(lab):
    lab.upload(history(24, step(20)))
    Change.objects.update(hardware={"card model": "B580"})
    agent = Agent(lab, lambda n: 30)
    agent.setup = {"model": "A770"}
    agent.beat()
    alert = rerun(lab)
    for _ in range(3):
        agent.do(agent.claim())
    assert investigations(lab, alert)[0]["conclusion"] == "The suspect ran on another model of the pool."


def test_a_rerun_waits_for_the_host_with_its_model(lab):
    lab.upload(one | {"machine": {"name": "lab-1", "host": "right"}} for one in history(24, step(20)))
    Change.objects.update(hardware={"card model": "B580"})
    right, other = Agent(lab, host="right"), Agent(lab, host="other")
    right.beat()
    rerun(lab)
    assert other.claim() is None
    assert right.claim()["purpose"] == "confirm"
