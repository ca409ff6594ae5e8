"""An alert's commands to reproduce are safe to paste, and show no more than the reader may see."""

import json
import subprocess

from django.test import Client

from tests.support.documents import history, step
from tests.support.lab import Lab


def with_command(runs, command):
    for document in runs:
        document["results"][0]["command"] = command
    return runs


def test_control_characters_are_shown_as_escapes_and_reach_the_collector_unchanged(lab):
    name, variant = "it's \x1b[2J\\n\u202e7", "fast\rslow\x9b"
    lab.upload(with_command(history(24, step(20), [name], variant=variant), "./bench \x1b]0;title\x07"))
    *collector, recorded = lab.only_alert()["reproduce"]
    script = f"benchsite-collector() {{ printf '%s\\0' \"$@\"; }}; {collector[0]}"
    words = (
        subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")
    )
    assert all(command.isprintable() for command in collector)
    assert words[words.index("--filter") + 1] == name
    assert words[words.index("--variant") + 1] == variant
    assert recorded == r"./bench \033]0;title\007"


def test_a_public_project_shows_a_recorded_command_to_members_only(db):
    lab = Lab(public=True)
    lab.upload(with_command(history(24, step(20)), "./bench --password hunter2"))
    alert = lab.only_alert()
    public = Client().get(f"{lab.root}alerts/{alert['id']}/").json()
    page = Client().get(lab.project.alerts.get().get_absolute_url()).content.decode()
    assert "hunter2" in alert["reproduce"][-1]
    assert public["reproduce"] == alert["reproduce"][:-1]
    assert "hunter2" not in json.dumps(public)
    assert "benchsite-collector run" in page
    assert "hunter2" not in page
