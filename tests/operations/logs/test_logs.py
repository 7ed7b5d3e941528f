import asyncio
import json
import logging
import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from queuety_core import Dispatchable, Queuety, State
from queuety_events import emit, events_of
from queuety_logs import logs_of
from queuety_streams import run_of
from support.dashboard import client_for, text
from support.scripted import push, run
from support.workers import logged

log = logging.getLogger("shop")


class Connect(Dispatchable, name="logs.Connect"):
    api_key: str

    async def handle(self):
        log.warning("<b>with %s</b>", self.api_key)
        await asyncio.to_thread(log.info, "at postgres://me:hunter2@db/shop")


def storing(url="memory://", **settings):
    return Queuety(url, settings={"logs": {"store": True, **settings}})


def messages(app, job):
    return [line.message for line in logs_of(app, job)]


def test_nothing_is_stored_or_wrapped_unless_it_is_asked_for():
    app = Queuety("memory://")

    assert logs_of(app, run(app, lambda: log.error("lost")).id) == []
    assert not any(app.plugins.hook.queuety_global_middleware(app=app))


def test_a_logger_that_does_not_propagate_is_stored_once(monkeypatch, caplog):
    def body():
        monkeypatch.setattr(logging.getLogger("shop.own"), "propagate", False)
        logging.getLogger("shop.own.child").warning("kept to itself")
        log.warning("passed on")

    app = storing()

    assert messages(app, run(app, body).id) == ["kept to itself", "passed on"]
    assert "kept to itself" not in caplog.text


def test_lines_are_kept_for_each_attempt_apart_from_events(sql_url):
    def body():
        log.debug("too fine")
        log.info("order %d\0\ud800", 7)
        emit("an event")
        try:
            raise KeyError("sku")
        except KeyError:
            log.exception("no stock")
            raise

    with storing(sql_url) as app:
        job = run(app, body, max_attempts=2).id
        app.process_next()
        log.error("outside any job")

        lines = logs_of(app, job)
        assert [(line.number, line.attempt, line.level, line.logger) for line in lines] == [
            (1, 1, "info", "shop"),
            (2, 1, "error", "shop"),
            (3, 2, "info", "shop"),
            (4, 2, "error", "shop"),
        ]
        assert lines[0].message == "order 7\0\\ud800"
        assert lines[1].message.startswith("no stock\nTraceback") and "sku" in lines[1].message
        assert len(events_of(app, job)) == 2
        app.delete(job)
        assert logs_of(app, job) == []


def test_jobs_that_run_together_each_keep_their_own_lines():
    app, together = storing(), threading.Barrier(3, timeout=60)

    def chat(name):
        for number in range(2):
            together.wait()
            log.info("%s %d", name, number)

    jobs = [push(app, lambda name=name: chat(name)) for name in "abc"]
    threads = [threading.Thread(target=app.process_next) for _ in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert [messages(app, job) for job in jobs] == [[f"{c} 0", f"{c} 1"] for c in "abc"]


def test_a_run_that_floods_its_log_is_cut_off_and_leaves_room_for_the_next():
    def body():
        log.info("start %s end", "x" * 5000)
        for number in range(100):
            log.info("line %d", number)
        raise ValueError

    app = storing(max_bytes=1000)
    job = run(app, body, max_attempts=2).id
    first = messages(app, job)
    app.process_next()

    assert first[0].startswith("start x") and first[0].endswith("x end") and "[cut]" in first[0]
    assert 2 < len(first) < 20 and "passed [logs] max_bytes (1,000)" in first[-1]
    assert messages(app, job) == first * 2


def test_storing_changes_nothing_that_the_program_shows(caplog):
    app, root = storing(level="debug"), logging.getLogger()
    before = root.level, list(root.handlers)

    job = run(app, lambda: [log.debug("fine"), log.warning("loud")]).id

    assert messages(app, job) == ["fine", "loud"]
    assert caplog.messages == ["loud"]
    assert (root.level, root.handlers) == before


def test_the_api_and_the_page_show_lines_as_text_and_mask_secrets():
    app = storing()
    client, job = client_for(app), app.push(Connect(api_key="sk-123456789"))
    assert 'id="logs" data-live hidden' in client.get(f"/jobs/{job}").text
    app.process_next()

    lines = client.get(f"/api/jobs/{job}/logs").json()["lines"]
    page = client.get(f"/jobs/{job}")

    masked = ["<b>with ••••••</b>", "at postgres://me:••••••@db/shop"]
    assert [line["message"] for line in lines] == masked
    assert client.get(f"/api/jobs/{job}/logs?after=1").json()["lines"] == lines[1:]
    assert all(line in text(page, "logs") for line in masked)
    assert not any(part in page.text for part in ("<b>with", "sk-123456789", "hunter2"))
    assert client.get(f"/api/jobs/{job}/logs?after=x").status_code == 400


def test_the_command_tells_the_runs_around_a_retry_apart(sqlite_project):
    def body():
        log.warning("trying")
        raise OSError

    with storing(sqlite_project.url) as app:
        job = run(app, body, max_attempts=1).id
        app.retry(job)
        app.process_next()

    titles = sqlite_project.run("logs", job).stdout.splitlines()[::2]
    assert titles == ["Run 1, attempt 1", "Run 2, attempt 1"]


@pytest.mark.parametrize(("state", "place"), [(State.DONE, 1), (State.PROCESSING, 2)])
def test_only_a_job_that_may_be_in_another_run_has_lines_past_its_history(state, place):
    job = run(storing(), lambda: None)
    later = job.history[-1].finished_at + timedelta(seconds=1)

    assert run_of(replace(job, state=state, started_at=later), 1, later) == place


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_console_names_the_job_and_the_command_prints_its_lines(sqlite_project, log_format):
    project = sqlite_project
    project.configure("[logs]\nstore = true", log_format=log_format)
    project.define("""
        import logging

        @job
        def greet(password: str):
            logging.info("hello %s\\nAttempt 9\\x1b[2J", password)
    """)
    job = project.push("greet", {"password": "swordfish"})
    worker = project.work()

    printed = project.run("logs", job, "--follow", *["--json"] * (log_format == "json")).stdout

    logged(worker, "hello")
    if log_format == "json":
        [shown] = [json.loads(line) for line in worker.output.splitlines() if "hello" in line]
        assert (shown["job_id"], shown["job_name"], shown["attempt"]) == (job, "jobs.greet", 1)
        assert json.loads(printed)["message"] == "hello ••••••\nAttempt 9\x1b[2J"
    else:
        assert f"[jobs.greet #{job}] hello" in worker.output
        heading, first, second = printed.splitlines()
        assert (heading, second) == ("Run 1, attempt 1", "    Attempt 9\\x1b[2J")
        assert first.endswith(" INFO root: hello ••••••")
