import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise
from threading import Event, Thread

import pytest

from queuety_core import Queuety
from queuety_schedule import pause_schedule, remove_schedule, resume_schedule, set_schedule
from support.clocked import ClockedDatabase
from support.waiting import until
from support.workers import logged

JOBS = """
    @job
    def beat(word: str):
        return word
"""
ENTRY = """
    [[schedule]]
    name = "beat"
    job = "jobs.beat"
    payload = { word = "hello" }
    every = 0.2
    overlap = "allow"
"""


def ticks_of(app):
    jobs = reversed(app.jobs(limit=10_000))
    return [datetime.fromisoformat(job.meta["scheduled_for"]).timestamp() for job in jobs]


def test_a_worker_pushes_and_runs_ticks_with_no_other_process(sqlite_project):
    project = sqlite_project
    project.define(JOBS + '    note("imported")')
    project.configure(ENTRY)
    worker = project.work()
    until(lambda: project.app.stats().done >= 3, what="three runs")
    assert worker.stop() == 0

    ticks = ticks_of(project.app)
    assert ticks == sorted(set(ticks))
    assert {job.result for job in project.app.jobs(state="done")} == {"hello"}
    importers = {event["pid"] for event in project.events("imported")}
    assert importers
    assert worker.pid not in importers


def test_a_bad_entry_stops_the_workers_start_and_pushes_nothing(sqlite_project):
    sqlite_project.define(JOBS)
    sqlite_project.configure(ENTRY.replace("jobs.beat", "jobs.baet").replace("0.2", "0.01"))
    worker = sqlite_project.work()
    assert worker.wait(60) == 2
    assert "[[schedule]] \"beat\": There is no job named 'jobs.baet'" in worker.output
    assert sqlite_project.app.jobs() == []


def test_five_schedulers_racing_on_one_database_push_each_tick_once(sql_url):
    entry = {"name": "beat", "job": "racing.beat", "every": 0.05, "overlap": "allow"}
    errors = []

    def race():
        try:
            with Queuety(sql_url, settings={"schedule": [entry]}) as app:
                offered = app.plugins.hook.queuety_chores(app=app)
                [chore] = [c for chores in offered for c in chores if c.name == "schedule"]
                until(lambda: (chore.run(), app.stats().pending)[1] >= 20, what="twenty ticks")
        except Exception as error:
            errors.append(error)

    threads = [Thread(target=race) for _ in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    with Queuety(sql_url) as app:
        assert errors == []
        assert min(b - a for a, b in pairwise(ticks_of(app))) > 0.049


def test_a_running_worker_notices_a_schedule_that_another_process_sets(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    worker = project.work().ready()
    set_schedule(project.app, "beat", "jobs.beat", {"word": "hi"}, every=0.1, overlap="allow")
    until(lambda: project.app.stats().done >= 3, what="three runs")
    assert worker.stop() == 0
    ticks = ticks_of(project.app)
    assert ticks == sorted(set(ticks))
    assert {job.result for job in project.app.jobs(state="done")} == {"hi"}


def set_tenants_schedule(app, tenant, tick, word="first"):
    cron = f"{datetime.fromtimestamp(tick, UTC):%S %M %H %d %m} *"
    set_schedule(app, f"tenant-{tenant}", "jobs.beat", {"word": word}, cron=cron, overlap="allow")


def store_all_due_at(app, tick, count):
    """Set them in memory, on a clock that stands before the tick, and copy them over at once."""
    earlier = ClockedDatabase(datetime.fromtimestamp(tick - 60, UTC).isoformat()).open()
    for tenant in range(count):
        set_tenants_schedule(earlier, tenant, tick)
    app.driver.write_cells(earlier.driver.scan_cells("", limit=10 * count))


def keep_editing(app, tick, count, stop):
    """Change the payloads of the schedules that are falling due, and add and remove others."""
    rounds = 0
    while not stop.wait(0.01):
        rounds += 1
        set_tenants_schedule(app, rounds * 37 % count, tick, f"edit {rounds}")
        set_schedule(app, "other", "jobs.beat", {"word": "other"}, every=10**9)
        for action in (pause_schedule, resume_schedule, remove_schedule):
            action(app, "other")
    return rounds


def test_a_burst_pushes_and_runs_the_stored_schedules_that_are_due(sqlite_project):
    sqlite_project.define(JOBS)
    store_all_due_at(sqlite_project.app, int(time.time()) - 5, 40)
    sqlite_project.burst()
    assert sqlite_project.app.stats().done == 40


@pytest.mark.slow
def test_ten_thousand_due_together_are_each_pushed_once_despite_kills_edits_and_a_bad_one(project):
    app, count, stop = project.app, 10_000, Event()
    project.define(JOBS)
    project.configure(lease=2)
    workers = [project.work() for _ in range(3)]
    for worker in workers:
        worker.ready()
    store_all_due_at(app, tick := int(time.time()) + 5, count + 1)
    app.transact(lambda tx: tx.set(f"schedules:definition:tenant-{count}", "unreadable"))

    with ThreadPoolExecutor() as pool:
        editor = pool.submit(keep_editing, app, tick, count, stop)
        try:
            for worker, pushed in zip(workers, (1, count // 3), strict=False):
                until(lambda n=pushed: any(job.id >= n for job in app.jobs(limit=1)), what="pushes")
                worker.kill()
            until(lambda: app.stats().done >= count, 240, what="every run")
            logged(workers[-1], f'"tenant-{count}" is put off')
        finally:
            stop.set()
    assert editor.result() > 1
    assert workers[-1].stop() == 0

    runs = Counter(job.meta["schedule"] for job in app.jobs(limit=2 * count))
    assert runs == {f"tenant-{tenant}": 1 for tenant in range(count)}
    assert set(ticks_of(app)) == {tick}
    assert len(app.scan("schedules:due:")) == count + 1
