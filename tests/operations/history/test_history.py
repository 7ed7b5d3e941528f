"""The figures by job name: what is counted, what they outlive, and how large they can grow."""

import contextlib
import json
import math
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import CommitUnknown, Conflict, DatabaseUnavailable, NewJob, Queuety, RunTally
from queuety_history import cells
from queuety_history.recorder import Recorder
from queuety_history.report import report
from queuety_history.summary import Histogram, Summary
from support.clocked import ClockedDatabase
from support.dashboard import client_for, text
from support.waiting import until

JOBS = """
import time
from queuety_core import Defer, current, job

@job
def quick(): ...

@job
def slow():
    time.sleep(0.05)

@job(backoff=0)
def flaky():
    if current().attempt == 1:
        raise ConnectionError

@job
def asleep():
    raise Defer(3600)
"""
ENDED_BY_FORCE = """
import os, signal, time
from queuety import Timeout, job

@job(max_attempts=1, middleware=[Timeout(0.2)])
def hangs():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    time.sleep(600)

@job(max_attempts=1)
def crashes():
    time.sleep(0.2)
    os._exit(1)
"""
DAY = 86400


@pytest.fixture
def memory():
    with Queuety("memory://") as app:
        yield app


@pytest.fixture
def sqlite(sqlite_url):
    with Queuety(sqlite_url) as app:
        yield app


def figures(app, **query):
    return {
        job["name"]: job for job in client_for(app).get("/api/history", params=query).json()["jobs"]
    }


def add(app, now, **runs):
    summaries = {name: Summary(count) for name, count in runs.items()}
    app.transact(lambda tx: cells.add(tx, summaries, now))


def test_two_workers_count_each_run_once_and_the_figures_outlive_the_jobs(project):
    project.define(JOBS)
    app = project.app
    for name, count in {"quick": 1500, "slow": 4, "flaky": 5, "asleep": 1}.items():
        project.push_many(name, [{}] * count)
    for worker in [project.work("--burst"), project.work("--burst")]:
        assert worker.wait(90) == 0, worker.output
    waits = sorted(
        (j.started_at - j.available_at).total_seconds() for j in app.jobs(name="jobs.slow")
    )
    app.delete_many(all=True)

    for period in cells.PERIODS:
        found = figures(app, period=period)
        counts = {name: (job["runs"], job["failed"]) for name, job in found.items()}
        assert counts == {"jobs.quick": (1500, 0), "jobs.flaky": (10, 5), "jobs.slow": (4, 0)}
    assert found["jobs.flaky"]["failure_rate"] == 0.5
    assert found["jobs.slow"]["run_median"] > 0.047 > found["jobs.quick"]["run_median"]
    assert found["jobs.slow"]["wait_median"] == pytest.approx(waits[1], rel=0.06)
    assert found["jobs.slow"]["wait_p95"] == pytest.approx(waits[3], rel=0.06)
    assert "jobs.flaky" in text(client_for(app).get("/history?order=failure_rate"), "history")


@pytest.mark.slow
def test_a_running_worker_stores_runs_that_are_pruned_at_once_unless_disabled(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(top='disable_plugins = ["history"]')
    project.push("quick")
    project.burst()
    assert (project.app.stats().done, project.app.scan("history:")) == (1, {})

    project.configure(top="retention = 0.1")
    project.push("quick")
    project.work()
    assert until(lambda: figures(project.app))["jobs.quick"]["runs"] == 1
    until(lambda: not project.app.jobs())


@pytest.mark.slow
def test_a_killed_or_crashed_run_has_its_length_and_an_unknown_job_is_no_run(sqlite_project):
    project = sqlite_project
    project.define(ENDED_BY_FORCE)
    hangs, _ = project.push("hangs"), project.push("crashes")
    project.app.driver.insert([NewJob("{}", "jobs.unknown")])
    project.burst()
    found = figures(project.app)
    assert {name: job["failed"] for name, job in found.items()} == {
        "jobs.hangs": 1,
        "jobs.crashes": 1,
    }
    (attempt,) = project.app.get(hangs).history
    assert "killed" in attempt.message
    assert found["jobs.hangs"]["run_median"] == pytest.approx(attempt.seconds, rel=0.06)
    assert min(job["run_median"] for job in found.values()) > 0.18


@pytest.mark.parametrize("period", cells.PERIODS.values(), ids=cells.PERIODS)
def test_a_run_stays_for_its_whole_period_and_at_most_one_stretch_more(period):
    clock, recorder, ran_at = ClockedDatabase(), Recorder(), []
    with clock.open() as app:
        for _ in range(60):
            recorder.add({"mail": RunTally([0], [0.1])})
            recorder.store(app)
            ran_at.append(clock.now)
            clock.now += period.length / 23
            found = report(app, period.name, "runs")
            since = found["since"].timestamp()
            assert 0 <= clock.now - period.length - since < period.stretch
            assert found["jobs"][0].runs == sum(moment >= since for moment in ran_at)
        clock.now = ran_at[-1] + period.length
        assert figures(app, period=period.name)["mail"]["runs"] >= 1
        clock.now += period.stretch
        assert (figures(app, period=period.name), app.scan(period.prefix)) == ({}, {})


def test_each_period_has_only_its_own_runs(memory):
    now = memory.driver.now()
    for age, runs in [(8 * DAY, 1000), (3 * DAY, 100), (7200, 10), (3000, 1)]:
        add(memory, now - age, mail=runs)
    assert [figures(memory, period=p)["mail"]["runs"] for p in cells.PERIODS] == [1, 11, 111]


def test_the_size_is_bounded_however_long_it_runs_and_however_many_names(memory, monkeypatch):
    monkeypatch.setattr(cells, "MOST_NAMES", 3)
    now = memory.driver.now()
    for step in range(9 * DAY // 1500, -1, -1):
        add(memory, now - step * 1500, a=1, b=1, c=1, **{f"new{step}": 1})
    stored = memory.driver.scan_cells("history:", limit=10**6)
    now = memory.now()
    assert sum(cell.expires_at > now for cell in stored) <= 67 * 4 + 1
    found = figures(memory, period="week")
    assert found.keys() == {"a", "b", "c", None}
    assert found[None]["runs"] == found["a"]["runs"]
    assert "All other names" in text(client_for(memory).get("/history"))

    add(memory, later := now + 8 * DAY, late=1)
    assert cells.read(memory, cells.PERIODS["week"], later).keys() == {"late"}

    widest = Histogram()
    widest.add_sample([1.05**power for power in range(-400, 600)], 10**10)
    assert len(json.dumps(Summary(10**10, 10**10, widest, widest).stored())) < 12_000


def test_percentiles_are_within_five_percent():
    generator = random.Random(1)
    seconds = sorted(generator.lognormvariate(0, 2) for _ in range(2000))
    histogram = Histogram()
    histogram.add_sample(seconds, len(seconds))
    for percent in (50, 95):
        exact = seconds[math.ceil(len(seconds) * percent / 100) - 1]
        assert histogram.percentile(percent) == pytest.approx(exact, rel=0.055)


def test_a_sample_weighs_as_much_as_the_runs_that_it_stands_for(memory):
    recorder = Recorder()
    for count, seconds in [(100_000, 0.01), (1000, 9.0)]:
        recorder.add({"mail": RunTally([0] * count, [seconds] * count)})
        recorder.store(memory)
    assert figures(memory)["mail"]["run_p95"] == pytest.approx(0.01, rel=0.05)


def test_runs_survive_an_outage_and_are_not_repeated_after_a_lost_reply(sqlite, monkeypatch):
    recorder, driver, transaction = Recorder(), sqlite.driver, sqlite.driver.transaction

    def down(**options):
        raise DatabaseUnavailable("down")

    @contextlib.contextmanager
    def unanswered(**options):
        with transaction() as store:
            yield store
        raise CommitUnknown("no reply")

    recorder.add({"mail": RunTally([1, 2], [0.1, 0.1], 1)})
    for failing in (down, unanswered):
        monkeypatch.setattr(driver, "transaction", failing)
        with pytest.raises(DatabaseUnavailable):
            recorder.store(sqlite)
    recorder.store(None)  # With nothing left to store, it needs no database.
    assert (figures(sqlite)["mail"]["runs"], figures(sqlite)["mail"]["failed"]) == (2, 1)


def test_a_stopping_worker_waits_for_a_store_under_way_and_repeats_a_conflict(sqlite, monkeypatch):
    recorder, driver, transaction = Recorder(), sqlite.driver, sqlite.driver.transaction
    has_begun, may_commit = threading.Event(), threading.Event()
    conflicts = iter([False, True, False])

    @contextlib.contextmanager
    def slow(**options):
        with transaction() as store:
            yield store
            has_begun.set()
            assert may_commit.wait(60)
            if next(conflicts):
                raise Conflict("another went first")

    monkeypatch.setattr(driver, "transaction", slow)
    recorder.add({"mail": RunTally([1], [0.1])})
    with ThreadPoolExecutor(1) as thread:
        thread.submit(recorder.store, sqlite)
        assert has_begun.wait(60)
        recorder.add({"mail": RunTally([2, 3], [0.1, 0.1])})
        threading.Timer(0.05, may_commit.set).start()
        recorder.store_last(sqlite)
    assert figures(sqlite)["mail"]["runs"] == 3


def test_an_empty_history_and_a_bad_period_say_so(memory):
    web = client_for(memory)
    assert "No runs in the last day" in text(web.get("/history?period=day"))
    refused = web.get("/api/history?period=year")
    assert (refused.status_code, "'hour', 'day' or 'week'" in refused.json()["error"]) == (
        400,
        True,
    )
