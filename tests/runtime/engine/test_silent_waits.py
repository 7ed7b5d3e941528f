"""A wait that may not end soon is logged."""

import asyncio

import pytest

from queuety_core import Queuety
from queuety_core.running import run_database
from queuety_engine import Engine
from queuety_engine.clock import Clock
from queuety_flows import Batch, wait_flow
from support.clocked import ClockedDatabase
from support.scripted import nothing, run, scripted

WAITS = {
    "job": lambda app: app.wait(app.push("child"), 0.05),
    "async": lambda app: asyncio.run(app.aio.wait(app.push("child"), 0.05)),
    "flow": lambda app: wait_flow(app, Batch([scripted(nothing, ())]).dispatch(app=app), 0.5),
}


@pytest.mark.parametrize("kind", WAITS)
def test_a_job_that_waits_under_its_own_cap_says_so_once(monkeypatch, caplog, kind):
    monkeypatch.setattr(run_database, "_LONG_WAIT_SECONDS", 0)
    with Queuety("memory://", settings={"queue": {"default": {"concurrency": 1}}}) as app:
        assert "did not end within" in run(app, lambda: WAITS[kind](app)).error
    assert caplog.text.count("Job 1 is waiting for") == 1


def test_a_step_back_of_the_clock_is_logged_once(caplog):
    database = ClockedDatabase()
    clock = Clock(database.open().driver)
    for step in (0, 3600, -600, 1):
        database.now += step
        assert clock.now() == database.now
    assert ["clock went back by about 60" in message for message in caplog.messages] == [True]


def test_a_worker_that_starts_after_the_step_logs_it(caplog):
    database = ClockedDatabase()
    app = database.open()
    app.push("job", delay=5)
    database.now -= 600
    Engine(app, print).describe(queues=["default"], processes=1, threads=1, version="")
    assert "clock went back by about 600 s" in caplog.text
