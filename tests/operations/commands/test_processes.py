"""What only the real command, in a process of its own, can show."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.distributions import site
from support.project import COMMAND
from support.waiting import until

HEAVY = (
    "asyncio cronsim jinja2 opentelemetry prometheus_client psutil psycopg pydantic "
    "pydantic_settings rich sqlalchemy starlette uvicorn watchfiles"
)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "queuety_core", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert "demo" in done.stdout
    assert imported.intersection(HEAVY.split()) == set()


def test_work_takes_queues_between_commas(shell):
    sent, crashed = shell.app.push("shop.send", {"to": "a"}), shell.app.push("shop.crash")
    subprocess.run([*COMMAND, "work", "mail,default", "--burst", "--processes", "1"], check=True)
    assert [shell.app.get(job).state for job in (sent, crashed)] == ["done", "failed"]


def test_what_init_writes_runs_as_it_says(shell):
    assert "queuety.toml already exists" in shell.error("init", 1)
    Path("queuety.toml").unlink()
    Path("pyproject.toml").write_text("[tool.queuety]")
    assert "pyproject.toml already configures" in shell.error("init", 1)
    Path("pyproject.toml").unlink()
    push, work = [shlex.split(line)[1:] for line in shell("init").splitlines()[-2:]]
    shell(push)
    output = subprocess.check_output([*COMMAND, *work, "--processes", "1", "--json"], text=True)
    assert "Hello, Ada!\n" in output
    lines = [json.loads(line) for line in output.splitlines() if line != "Hello, Ada!"]
    assert [line["job"]["state"] for line in lines if "job" in line] == ["done"]

    head, tables = Path("queuety.toml").read_text().split("[worker]")
    examples = [
        line.removeprefix("# ") for line in tables.split("\n") if "=" in line or "[" in line
    ]
    Path("queuety.toml").write_text("\n".join([head, "[worker]", *examples]))
    assert shell.json("check")["middleware"] == ["rate_limited"]


def test_workers_health_and_stats_see_a_live_worker(shell, sqlite_project):
    assert "No worker is alive" in shell("workers")
    assert "No worker" in shell.error("health", 1)
    sqlite_project.push("unknown", queue="b", delay=500)
    worker = sqlite_project.work("a", "b", "--threads", "3").ready()
    [found] = shell.json("workers")
    assert (found["pid"], found["queues"], found["threads"]) == (worker.pid, ["a", "b"], 3)
    assert shell.rows("workers")[1].startswith(f"{found['id']} a, b 1 3 ")
    assert "no worker" not in shell("stats")
    assert shell("health --max-age 1m") == "Healthy: 1 supervisor turning.\n"
    assert shell.json("health --max-age 1m")["healthy"] is True
    worker.send_signal(signal.SIGSTOP)
    frozen = shell.run("health --max-age 0 --json", 1)
    worker.send_signal(signal.SIGCONT)
    assert json.loads(frozen.stdout)["healthy"] is False
    assert f"Supervisor {worker.pid} has not turned" in frozen.stderr
    assert worker.stop() == 0
    assert shell.json("workers") == []
    shell.error("health", 1)


@pytest.mark.slow
def test_reload_runs_changed_code_and_outlives_a_syntax_error(sqlite_project):
    project = sqlite_project
    source = project.folder / "jobs.py"
    project.define("@job\ndef version(): return 1")
    first_save = source.stat().st_mtime
    worker = project.work("--reload", env={"PYTHONDONTWRITEBYTECODE": ""}).ready()
    assert project.wait(project.push("version")).result == 1
    project.define("@job\ndef version(): return 2")
    os.utime(source, (first_save, first_save))  # As if it was saved twice within a second.
    until(lambda: project.wait(project.push("version")).result == 2)
    project.define("def")
    until(lambda: "SyntaxError" in worker.output)
    project.define("@job\ndef version(): return 3")
    until(lambda: project.wait(project.push("version")).result == 3)
    assert worker.stop() == 0
    assert "Traceback" not in worker.output


def test_a_worker_that_needs_a_broken_plugin_refuses_to_start(sqlite_project, tmp_path):
    sqlite_project.configure('[[middleware]]\nuse = "audit"')
    job = sqlite_project.push("any")
    with site(tmp_path / "site") as install:
        install("acme-broken", "audit", "raise ImportError('needs libfoo')")
    done = sqlite_project.run("work", env={"PYTHONPATH": str(tmp_path / "site")})
    [error] = done.stderr.splitlines()
    assert (done.returncode, "needs libfoo" in error) == (2, True)
    assert sqlite_project.app.get(job).history == ()


def test_stats_watch_follows_changes_until_ctrl_c(shell):
    # A suite that runs in the background would pass SIGINT on as ignored.
    program = "import signal; signal.signal(2, signal.default_int_handler); import runpy;"
    program += "runpy.run_module('queuety_core', run_name='__main__')"
    command = [sys.executable, "-c", program, "stats", "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["pending"] == 0
            shell.app.push("shop.crash")
            until(lambda: json.loads(watcher.stdout.readline())["pending"] == 1)
        finally:
            watcher.send_signal(signal.SIGINT)
        assert (watcher.wait(60), watcher.stderr.read()) == (0, b"")


def test_text_that_the_terminals_encoding_lacks_is_escaped(sqlite_project):
    job = sqlite_project.push("any", {"text": "長"})
    done = sqlite_project.run("show", job, env={"PYTHONIOENCODING": "cp1252"})
    assert '{"text": "\\u9577"}' in done.stdout, done.stderr
