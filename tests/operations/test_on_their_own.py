"""Plugins that work without those that they can add to."""

import json
import subprocess
import sys

import pytest

PROGRAM = """
import logging, sys
from queuety_core import Queuety, RunTally, job, run_command

if sys.argv[1:]:
    run_command(sys.argv[1:])

from queuety_events import emit
from queuety_history.recorder import Recorder

@job(name="talk")
def talk():
    logging.warning("hello")
    emit(7)

with Queuety() as app:
    recorder = Recorder()
    recorder.add({"talk": RunTally([app.push("talk")], [0.5])})
    app.process_next()
    recorder.store(app)
"""

WITHOUT = "import sys; sys.modules.update(queuety_dashboard=None, queuety_durable=None)"

SETTINGS = """
url = "sqlite:///jobs.db"
max_payload_bytes = 100
disable_plugins = ["dashboard", "durable"]
[logs]
store = true
"""

PLUGIN = """
from queuety_core import Flag, Option, hookimpl, parse_seconds

@hookimpl
def queuety_options():
    return {"warm_up": Option(float, flag=Flag("Warm up for this long.", "SECONDS", parse_seconds))}
"""


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_logs_events_and_history_need_neither_the_dashboard_nor_durable(tmp_path):
    def output(*arguments):
        return python(tmp_path, "-c", WITHOUT + PROGRAM, *arguments)

    (tmp_path / "queuety.toml").write_text(SETTINGS)
    output()

    assert output("logs", "1").endswith("root: hello\n")
    assert json.loads(output("events", "1", "--follow", "--json"))["value"] == 7
    assert output("history").splitlines()[1].split()[:3] == ["talk", "1", "0"]


def test_push_has_the_flags_of_the_plugins_in_use_and_no_others(tmp_path):
    def queuety(words):
        return python(tmp_path, "-m", "queuety_core", *words.split())

    (tmp_path / "warming.py").write_text(PLUGIN)
    (tmp_path / "queuety.toml").write_text(
        'load_plugins = ["warming"]\ndisable_plugins = ["expiry"]'
    )

    flags = queuety("push --help")
    assert ("--warm-up SECONDS" in flags, "--expires" in flags) == (True, False)
    job = queuety("push talk --unchecked --warm-up 2m")
    assert json.loads(queuety(f"show {job} --json"))["options"] == {"warm_up": 120}
