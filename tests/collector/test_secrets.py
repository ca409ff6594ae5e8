"""What the collector sends holds no secret that it knows or can recognise."""

import json

import pytest
from click.testing import CliRunner

from benchsite_collector.cli import main
from benchsite_collector.redaction import Redactor, masked

ROWS = "echo name,value,unit; echo launch,8,us"


@pytest.fixture
def collect(tmp_path, monkeypatch, site):
    """Runs a command of the collector with this config, against the stand-in site."""
    monkeypatch.chdir(tmp_path)
    settings = {"URL": site.url, "PROJECT": "lab", "TOKEN": "the-site-token", "LOCK_DIR": tmp_path / "locks"}
    for name, value in settings.items():
        monkeypatch.setenv(f"BENCHSITE_{name}", str(value))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))

    def run(config, *arguments):
        (tmp_path / "lab.toml").write_text(f'suite = "none"\n{config}')
        CliRunner().invoke(main, [*arguments, "--config", "lab.toml"], catch_exceptions=False)
        return json.dumps([request.document for request in site.requests])

    return run


@pytest.mark.parametrize(
    "text",
    [
        "./bench --password hunter2 --size 4",
        "./bench --db-password=hunter2",
        "./bench --api-key 'a hunter2'",
        "DB_PASSWORD=hunter2 ./bench",
        "HF_TOKEN=hunter2 ./bench",
        "git clone https://ci:hunter2@example.com/x",
        "curl -s -u ci:hunter2 https://example.com",
        "curl -H 'Authorization: Bearer hunter2' https://example.com",
        '{"token": "hunter2"}',
        "sshpass -p hunter2 ssh rig",
    ],
)
def test_what_has_the_form_of_a_secret_is_masked(text):
    assert "hunter2" not in masked(text)
    assert "[secret]" in masked(text)


@pytest.mark.parametrize(
    "text",
    [
        "./llm --max-tokens 128 --key 16 --pass 2",
        "time per token: 12 ms, ms/token=12.5",
        './bench --password "$PASSWORD"',
        "ssh://git@example.com/x and http://example.com:8000/a@b",
    ],
)
def test_ordinary_text_stays(text):
    assert masked(text) == text


def test_a_secret_that_the_ends_of_a_log_cut_through_is_masked():
    redactor = Redactor("0123456789abcdef")
    assert redactor.text("6789abcdef and 0123456789", 100) == "[secret] and [secret]"


def test_a_run_is_sent_without_the_secrets_of_its_command_config_and_variables(
    collect, tmp_path, monkeypatch
):
    monkeypatch.setenv("DEPLOY_TOKEN", "from-variables")
    (tmp_path / "copy").write_text("the-site-token")
    (tmp_path / "bench.sh").write_text(
        f'{ROWS}; echo "saw $2 $DEPLOY_TOKEN $API_KEY $(cat copy)" >&2; kill -9 $$'
    )
    command = "command = 'sh bench.sh --password from-command'\nenv = { API_KEY = 'from-config', N = 1 }"
    sent = collect(f"[[external]]\n{command}", "run", "--no-commit")
    assert "saw [secret] [secret] [secret] [secret]" in sent
    assert "sh bench.sh --password [secret]" in sent
    assert "from-" not in sent


def test_a_tool_fails_under_a_name_without_its_arguments(collect, site):
    collect("[[external]]\ncommand = 'N=1 ./missing -phunter2'", "run", "--no-commit")
    assert [result["benchmark"] for result in site.requests[0].document["results"]] == ["./missing"]


def test_imported_commands_that_differ_only_in_a_secret_stay_two_results(collect, tmp_path, site):
    results = [{"command": f"db --password hunter{n}", "mean": 1.0, "times": [1.0]} for n in (2, 3)]
    (tmp_path / "times.json").write_text(json.dumps({"results": results}))
    assert "hunter" not in collect("", "import", "times.json")
    assert len(site.requests[-1].document["results"]) == 2


def test_a_failed_build_is_reported_without_its_log(collect, clone, site):
    head = clone.commit("First")
    repository = f"[repository]\npath = '{clone.path}'\nbuild = 'echo private; false'"
    collect(f"machine = 'rig'\n{repository}\n[[external]]\ncommand = '{ROWS}'", "run")
    (request,) = site.requests
    assert request.path.endswith("/failed-attempts/")
    assert request.document == {"machine": "rig", "cause": "build", "branch": "main", "commit": head}


def test_a_filtered_run_says_how_it_was_chosen(collect, site):
    collect(f"[[external]]\ncommand = '{ROWS}'", "run", "--no-commit", "--filter", "la*")
    assert site.requests[0].document["telemetry"]["selection"] == "--suite none --filter la*"
