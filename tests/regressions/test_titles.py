"""Which change an alert is named after and ranked by."""

from tests.support.documents import noisy, run, step


def runs(count, start=0, **levels):
    return [
        run(n, {name: noisy(level(n), name, n) for name, level in levels.items() if level(n)})
        for n in range(start, count)
    ]


def test_a_partly_fixed_alert_is_named_and_ranked_by_what_is_left(lab):
    levels = {"launch": step(10, to=200, until=20), "copy": step(10, to=11)}
    lab.upload(runs(20, **levels))
    whole = lab.only_alert()
    lab.upload(runs(30, start=20, **levels))
    rest = lab.only_alert()
    assert (whole["title"].split()[0], rest["title"].split()[0]) == ("launch", "copy")
    assert (rest["state"], rest["first_bad"]) == ("open", whole["first_bad"])
    assert rest["rank"] < whole["rank"] / 2


def test_a_small_step_narrows_the_range_but_a_large_one_keeps_the_title(lab):
    lab.upload(runs(30, launch=step(11, to=10.5), weekly=lambda n: n % 2 == 0 and step(11, to=30)(n)))
    alert = lab.only_alert()
    assert alert["title"].startswith("weekly is 3.0× worse")
    assert (alert["last_good"]["run"], alert["first_bad"]["run"]) == ("lab-1-10", "lab-1-11")
