import mailbox
import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from click.testing import CliRunner

from queuety_core import Queuety
from queuety_core.cli.main import cli
from support.project import COMMAND
from support.waiting import until


@pytest.fixture
def demo(tmp_path):
    """Starts the demo in the folder `home`, with its temporary files in `scratch`."""
    started = []
    for name in ("home", "scratch"):
        (tmp_path / name).mkdir()

    def start(*arguments, **env):
        started.append(
            subprocess.Popen(
                [*COMMAND, "demo", *arguments],
                cwd=tmp_path / "home",
                env=os.environ | {"TMPDIR": str(tmp_path / "scratch"), "COLUMNS": "80"} | env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                start_new_session=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def read_until(process, pattern):
    seen = ""
    for line in process.stdout:
        seen += line
        if found := re.search(pattern, line):
            return found
    pytest.fail(seen)


def test_the_demo_really_runs_its_jobs_whatever_configuration_is_around(demo, tmp_path):
    (tmp_path / "home/queuety.toml").write_text("this is not TOML")
    process = demo(
        "--keep",
        QUEUETY_URL="sqlite:///mine.db",
        QUEUETY_CONFIG="missing.toml",
        QUEUETY_WORKER__QUEUES="elsewhere",
        queuety_worker__threads="many",
    )
    output = process.communicate()[0]

    assert process.returncode == 0, output
    assert (output.count("✓"), output.count("✗")) == (5, 3)
    assert re.search(r"total +0 +0 +5 +1", output)
    assert os.listdir(tmp_path / "home") == ["queuety.toml"]
    (folder,) = (tmp_path / "scratch").iterdir()
    assert f"cd {folder}\n" in output
    recipients = {message["To"] for message in mailbox.Maildir(folder / "Maildir")}
    assert len(recipients) == 3
    with Queuety(f"sqlite:///{folder}/demo.db") as app:
        jobs = {job.name: job for job in app.jobs()}
    assert [run.outcome for run in jobs["demo.ChargeCard"].history] == ["error", "done"]
    assert f"queuety show {jobs['demo.ImportPrices'].id} " in output
    assert jobs["demo.ImportPrices"].state == "failed"
    report = jobs["demo.BuildReport"]
    assert (report.started_at - report.created_at).total_seconds() >= 2.99


def test_an_interrupted_demo_says_so_and_leaves_nothing_even_on_an_ascii_terminal(demo, tmp_path):
    process = demo(PYTHONIOENCODING="ascii")
    read_until(process, "SendEmail +done")
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]

    # On a slow machine, the jobs may all have ended before the signal lands.
    assert process.returncode == 0 or "stopped before its jobs had ended" in output
    assert "Traceback" not in output
    assert list(tmp_path.glob("*/*")) == []


@pytest.mark.slow
def test_the_demo_ends_and_cleans_up_when_its_reader_goes_away(demo, tmp_path):
    process = demo()
    read_until(process, "Run them")
    process.stdout.close()

    assert process.wait(60) == 0
    assert list(tmp_path.glob("*/*")) == []


@pytest.mark.slow
def test_the_web_demo_serves_live_traffic_until_it_is_stopped(demo, tmp_path):
    process = demo("--web", QUEUETY_DASHBOARD__TOKEN="not the demo's own token")
    link = read_until(process, r"Dashboard: ((http://127\.0\.0\.1:\d+/)\S+)\n")

    with httpx.Client(base_url=link[2], trust_env=False, timeout=30) as browser:
        assert browser.get(link[1], follow_redirects=True).status_code == 200
        until(lambda: browser.get("api/stats").json()["failed"])
        done = browser.get("api/stats").json()["done"]
        until(lambda: browser.get("api/stats").json()["done"] > done)
        assert "mail-report" in browser.get("schedules").text
        until(lambda: "Price update" in browser.get("flows").text)
        assert "sync/corner-shop" in browser.get("schedules").text
        until(lambda: "megastore" in browser.get("groups").text)
        until(lambda: "demo.SendEmail" in browser.get("history").text)
        summary = browser.get("api/jobs?text=kettle").json()["jobs"][-1]["id"]
        until(lambda: browser.get(f"api/jobs/{summary}/events").json()["events"])
        until(lambda: browser.get(f"api/jobs/{summary}/logs").json()["lines"])
        (refund, *_) = until(lambda: browser.get("api/jobs?name=demo.Refund").json()["jobs"])
        until(lambda: "Send signal" in browser.get(f"jobs/{refund['id']}").text)
        browser.post(f"jobs/{refund['id']}/signal", data={"name": "approved", "value": "true"})
        until(lambda: browser.get(f"api/jobs/{refund['id']}").json()["state"] == "done")
    process.terminate()
    output = process.communicate()[0]

    assert process.returncode == 0, output
    assert re.search(r"total( +\d+){2}( +[1-9]\d*){2}", output)
    assert "Traceback" not in output and "✗" not in output
    assert list(tmp_path.glob("*/*")) == []


def test_the_web_demo_says_only_what_to_install_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)

    result = CliRunner().invoke(cli, ["demo", "--web"])

    assert result.exit_code == 2
    (line,) = result.output.splitlines()
    assert "pip install starlette jinja2 uvicorn" in line
