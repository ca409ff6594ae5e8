"""The tutorial and the worked examples of CONTRIBUTING.md, done as they are written."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support import needs, receivers
from tests.support.docs import ROOT, examples
from tests.support.site import BIN, Site, settle


def shape(output):
    """The words of some output, with those that hold a number, a hash or an address made alike."""
    return " ".join("#" if re.search(r"\d", word) else word for word in output.replace("─", "").split())


def test_the_tutorial_leads_to_the_alert_that_it_shows(tmp_path):
    needs.program("git", "git")
    with Site(tmp_path) as site:
        script = "".join(examples("tutorial.md", "sh")).replace("http://127.0.0.1:8000", site.url)
        folders = {name: str(tmp_path / name) for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME")}
        env = site.env | folders | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            ["bash", "-euc", script], env=env, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    output = done.stdout.decode()
    assert done.returncode == 0, output
    each_run, alert = examples("tutorial.md", "text")
    assert shape(output).count(shape(each_run)) == 10, output
    assert shape(alert) in shape(output), output


@pytest.fixture(scope="module")
def extended_site(tmp_path_factory):
    """A site and a collector that run from a copy of the source, with the three examples added to it."""
    source = tmp_path_factory.mktemp("source")
    for package in ("benchsite", "kernels/benchsite_kernels"):
        shutil.copytree(ROOT / package, source / package)
    guide = (ROOT / "CONTRIBUTING.md").read_text()
    for path, code in re.findall(r"goes in\s`([^`]+)`.*?```\w+\n(.*?)```", guide, re.DOTALL):
        (source / path).parent.mkdir(exist_ok=True)
        (source / path).write_text(code)
    imports = {
        "TEXT_READERS": "from benchsite.formats.readers.suites import membench",
        "KINDS": "from benchsite.notifications.channels.chat import Chat",
    }
    for entry, table, path in re.findall(r"Add\s`([^`]+)`\sto\s`(\w+)`\sin\s`([^`]+)`", guide):
        text = (source / path).read_text()
        start = re.search(rf"^{table}: .*? = {{", text, re.MULTILINE)[0]
        (source / path).write_text(text.replace(start, f"{imports[table]}\n{start}{entry}, "))
    folder = tmp_path_factory.mktemp("extended")
    with Site(folder, PYTHONPATH=f"{source}{os.pathsep}{source / 'kernels'}") as site:
        yield site


def test_the_example_benchmark_is_measured(extended_site):
    chosen = ["--suite", "full", "--filter", "Reverse", "--param", "elements=4096", "--processes", "1"]
    extended_site.command("benchsite-collector", "run", *chosen, "--output", "runs.json")
    (result,) = json.loads((extended_site.folder / "runs.json").read_text())[0]["results"]
    assert result["benchmark"] == "Reverse"
    assert min(result["samples"]) > 0


def test_the_example_format_is_read(extended_site):
    (extended_site.folder / "log.txt").write_text("Starting\n[membench] copy: 412.5 GB/s\n")
    (run,) = json.loads(extended_site.command("benchsite-collector", "convert", "log.txt").stdout)
    assert [(one["benchmark"], one["value"], one["unit"]) for one in run["results"]] == [
        ("copy", 412.5, "GB/s")
    ]


def test_the_example_channel_is_sent_messages(extended_site):
    with receivers.webhook_server() as hook, extended_site.project() as api:
        channel = api.post("channels/", json={"kind": "chat", "url": hook.url}).json()
        api.post(f"channels/{channel['id']}/test/")
        settle(api)
    (request,) = hook.requests
    assert extended_site.url in json.loads(request.body)["text"]
