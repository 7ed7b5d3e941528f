"""Clocks and cron, on a database whose time the test moves."""

from collections import Counter
from datetime import date, datetime
from itertools import pairwise

import pytest

from queuety_core import (
    DatabaseUnavailable,
    Dispatchable,
    InvalidArgument,
    InvalidState,
    QueuetyError,
)
from queuety_schedule import pause_schedule, resume_schedule, run_now, schedules
from support.clocked import ClockedDatabase, drain

DAY = 86400


class Report(Dispatchable, name="ticks.Report"):
    since: date = date(2000, 1, 1)

    def handle(self):
        pass


class Worker:
    """The scheduling part of a worker that has just started."""

    def __init__(self, database, *entries, **entry):
        defaults = {"name": "report", "job": "ticks.Report", "overlap": "allow"}
        self.app = database.open(schedule=[defaults | e for e in entries or [entry]])
        offered = self.app.plugins.hook.queuety_chores(app=self.app)
        [self.turn] = [c.run for chores in offered for c in chores if c.name == "schedule"]
        self.turn()

    @property
    def ticks(self):
        return [job.meta["scheduled_for"] for job in reversed(self.app.jobs(limit=1000))]


def run_for(seconds, database, worker, stride=600):
    for _ in range(seconds // stride):
        database.now += stride
        worker.turn()
    return worker.ticks


SPRING, AUTUMN = "2030-03-30T00:00:00+02:00", "2030-10-26T00:00:00+03:00"


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_an_hourly_entry_ticks_every_hour_across_a_clock_change(start):
    database = ClockedDatabase(start)
    worker = Worker(database, cron="30 * * * *", timezone="Europe/Helsinki")
    times = [datetime.fromisoformat(t) for t in run_for(3 * DAY, database, worker)]
    assert Counter((b - a).total_seconds() for a, b in pairwise(times)) == {3600: 71}
    assert len({time.utcoffset() for time in times}) == 2


@pytest.mark.parametrize("cron", ["30 3 * * *", "0 30 3 * * *"])
@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (SPRING, ["03-30T03:30:00+02:00", "03-31T04:00:00+03:00", "04-01T03:30:00+03:00"]),
        (AUTUMN, ["10-26T03:30:00+03:00", "10-27T03:30:00+03:00", "10-28T03:30:00+02:00"]),
    ],
)
def test_a_fixed_time_fires_once_on_a_day_that_skips_or_repeats_it(start, expected, cron):
    database = ClockedDatabase(start)
    worker = Worker(database, cron=cron, timezone="Europe/Helsinki")
    assert run_for(3 * DAY, database, worker) == [f"2030-{tick}" for tick in expected]


def test_an_entry_first_seen_in_the_repeated_hour_does_not_fire_for_the_earlier_one():
    database = ClockedDatabase("2030-10-27T03:10:00+02:00")
    worker = Worker(database, cron="30 3 * * *", timezone="Europe/Helsinki")
    assert run_for(DAY + 3600, database, worker) == ["2030-10-28T03:30:00+02:00"]


@pytest.mark.parametrize("cron", ["0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly"])
def test_weekdays_0_and_7_are_sunday(cron):
    database = ClockedDatabase()
    ticks = run_for(14 * DAY, database, Worker(database, cron=cron), stride=DAY)
    assert [datetime.fromisoformat(tick).strftime("%A %d") for tick in ticks] == [
        "Sunday 06",
        "Sunday 13",
    ]


def test_five_workers_push_ten_jobs_for_ten_ticks():
    database = ClockedDatabase()
    workers = [Worker(database, cron="* * * * *") for _ in range(5)]
    for _ in range(30):
        database.now += 20
        workers.append(workers.pop(0))
        for worker in workers:
            worker.turn()
    assert workers[0].ticks == [f"2030-01-01T00:{m:02}:00+00:00" for m in range(1, 11)]


@pytest.mark.parametrize(
    ("entry", "outage", "tick"),
    [
        ({"cron": "* * * * *"}, 70, "2030-01-01T00:01:00"),
        ({"cron": "* * * * *"}, DAY, "2030-01-02T00:00:00"),
        ({"cron": "*/10 * 3 * * MON-FRI"}, 3650 * DAY, "2039-12-29T03:59:50"),
        ({"every": 0.1}, 365 * DAY + 0.25, "2031-01-01T00:00:10.200000"),
    ],
)
def test_an_outage_ends_in_one_run_for_the_latest_missed_tick(entry, outage, tick):
    database = ClockedDatabase()
    Worker(database, **entry)
    database.now += outage
    Worker(database, **entry)
    assert Worker(database, **entry).ticks == [f"{tick}+00:00"]


def test_a_new_entry_starts_at_its_next_tick_and_the_chore_rests_until_then():
    database = ClockedDatabase()
    worker = Worker(database, every=15)
    assert (worker.ticks, worker.turn()) == ([], 5)
    database.now += 5
    assert (worker.turn(), worker.ticks) == (15, ["2030-01-01T00:00:15+00:00"])


def test_a_changed_timetable_starts_afresh_and_a_changed_payload_does_not():
    database = ClockedDatabase()
    Worker(database, cron="0 3 * * *")
    database.now += DAY / 2
    assert Worker(database, cron="0 9 * * *").ticks == []
    database.now += DAY
    worker = Worker(database, cron="0 9 * * *", payload={"since": date(2029, 5, 6)})
    assert worker.ticks == ["2030-01-02T09:00:00+00:00"]
    assert worker.app.jobs()[0].payload == {"since": "2029-05-06"}


def test_a_removed_entry_is_not_pushed_by_a_restarted_worker():
    database = ClockedDatabase()
    Worker(database, {"name": "removed", "every": 60}, {"every": 60})
    database.now += 60
    jobs = Worker(database, every=60).app.jobs()
    assert [job.meta["schedule"] for job in jobs] == ["report"]


def test_old_and_new_workers_side_by_side_neither_lose_nor_double_a_tick():
    database = ClockedDatabase()
    old, new = Worker(database, every=60), Worker(database, cron="* * * * *")
    for _ in range(3):
        database.now += 60
        old.turn()
        new.turn()
    assert new.ticks == [f"2030-01-01T00:0{m}:00+00:00" for m in (1, 2, 3)]


def test_a_clock_set_back_repeats_no_tick():
    database = ClockedDatabase()
    ticks = run_for(180, database, Worker(database, every=60), stride=60)
    database.now -= 180
    assert run_for(180, database, Worker(database, every=60), stride=60) == ticks


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("hours", "fate", "pushed"), [(2, "repeat no tick", 0), (24 * 365, "start again", 2)]
)
def test_a_clock_set_back_is_logged_and_only_a_short_step_is_waited_out(
    caplog, restarts, hours, fate, pushed
):
    database = ClockedDatabase()
    worker = Worker(database, every=60)
    before = len(run_for(60, database, worker, stride=60))
    database.now -= hours * 3600
    worker = Worker(database, every=60) if restarts else worker
    worker.turn()
    assert len(run_for(120, database, worker, stride=60)) == before + pushed
    assert [fate in line for line in caplog.messages if "clock went back" in line] == [True]


def test_a_tick_whose_job_was_not_stored_is_not_spent(monkeypatch):
    database = ClockedDatabase()
    worker = Worker(database, every=60)
    database.now += 60

    def refuse(cells):
        raise DatabaseUnavailable("The disk is full.")

    with monkeypatch.context() as patch, pytest.raises(DatabaseUnavailable):
        patch.setattr(worker.app.driver, "write_cells", refuse)
        worker.turn()
    assert worker.ticks == []
    worker.turn()
    assert worker.ticks == ["2030-01-01T00:01:00+00:00"]


@pytest.mark.parametrize("ending", ["finish", "cancel", "delete"])
def test_ticks_are_skipped_while_the_last_run_has_not_ended(ending, caplog):
    database = ClockedDatabase()
    worker = Worker(database, every=60, overlap="skip")
    assert len(run_for(180, database, worker, stride=60)) == 1
    assert 'schedule "report" skipped a tick: its last run, job 1, has not ended' in caplog.text
    drain(worker.app) if ending == "finish" else getattr(worker.app, ending)(1)
    worker.turn()
    assert worker.app.stats().pending == 0
    assert run_for(60, database, worker, stride=60)[-1] == "2030-01-01T00:04:00+00:00"


def test_an_entry_that_cannot_be_pushed_does_not_hold_up_the_others(caplog):
    database = ClockedDatabase()
    worker = Worker(database, {"name": "bad", "every": 60, "payload": {"x": 1}}, {"every": 60})
    assert len(run_for(60, database, worker, stride=60)) == 1
    assert 'schedule "bad" skipped a tick: ticks.Report: There is no field "x"' in caplog.text


def test_running_now_counts_as_a_run_and_leaves_the_next_tick_alone():
    database = ClockedDatabase()
    app = Worker(database, every=60, overlap="skip", queue="reports", priority=3).app
    before = schedules(app)[0]
    job = app.get(run_now(app, "report"))
    after = schedules(app)[0]

    assert (job.queue, job.priority) == ("reports", 3)
    assert job.meta == {"schedule": "report", "scheduled_for": "2030-01-01T00:00:10+00:00"}
    assert (after.next_run, after.last_job, after.last_state) == (before.next_run, 1, "pending")
    with pytest.raises(InvalidState, match="job 1, has not ended"):
        run_now(app, "report")
    with pytest.raises(InvalidArgument, match='Did you mean "report"'):
        run_now(app, "reprot")


def test_running_now_before_any_worker_has_started_leaves_nothing_to_catch_up_on():
    database = ClockedDatabase()
    run_now(
        database.open(schedule=[{"name": "report", "job": "ticks.Report", "every": 60}]), "report"
    )
    assert len(Worker(database, every=60).ticks) == 1


@pytest.mark.parametrize("old", [{"job": "ticks.OldName"}, {"queue": "old-queue"}])
def test_a_pending_run_under_an_old_name_does_not_stop_the_entry(old):
    database = ClockedDatabase()
    run_for(60, database, Worker(database, every=60, overlap="skip", **old), stride=60)
    worker = Worker(database, every=60, overlap="skip")
    assert len(run_for(180, database, worker, stride=60)) == 2
    newest = worker.app.jobs()[0]
    assert (newest.name, newest.queue) == ("ticks.Report", "default")


@pytest.mark.parametrize("error", [QueuetyError, OSError])
def test_a_tick_waits_while_its_job_cannot_be_prepared(error, monkeypatch, caplog):
    database = ClockedDatabase()
    worker = Worker(database, {"every": 60, "priority": 1}, {"name": "other", "every": 60})
    prepare = worker.app.prepare

    def without_a_runner(job, payload, **options):
        if options["priority"]:
            raise error("No runner answered.")
        return prepare(job, payload, **options)

    database.now += 60
    with monkeypatch.context() as patch:
        patch.setattr(worker.app, "prepare", without_a_runner)
        assert [worker.turn() for _ in range(3)] == [0.05, 0.1, 0.2]
    assert (len(worker.ticks), caplog.text.count("No runner answered.")) == (1, 1)
    assert (worker.turn(), worker.ticks) == (30, ["2030-01-01T00:01:00+00:00"] * 2)


def test_a_job_is_prepared_with_no_transaction_open_and_no_module_imported(monkeypatch):
    database = ClockedDatabase()
    app = (worker := Worker(database, every=60)).app
    calls = []

    def record(name):
        method = getattr(app, name)

        def recorded(*args, **options):
            value = method(*args, **options)
            calls.append(name)
            return value

        def begun(*args, **options):
            calls.append("begin")
            return recorded(*args, **options)

        monkeypatch.setattr(app, name, begun if name == "transact" else recorded)

    for name in ("prepare", "transact", "import_jobs"):
        record(name)
    assert len(run_for(60, database, worker, stride=60)) == 1
    assert calls == ["prepare", "begin", "transact"]


@pytest.mark.parametrize("worker_meanwhile", [True, False])
def test_a_paused_entry_makes_up_no_tick_when_it_is_resumed(worker_meanwhile):
    database = ClockedDatabase()
    worker = Worker(database, every=60)
    pause_schedule(worker.app, "report")
    database.now += 600
    if worker_meanwhile:
        assert Worker(database, every=60).ticks == []
    assert schedules(worker.app)[0].paused
    resume_schedule(worker.app, "report")
    assert run_for(60, database, worker, stride=20) == ["2030-01-01T00:11:00+00:00"]


def test_jitter_delays_each_run_by_its_own_amount_and_leaves_the_tick_as_it_is():
    database = ClockedDatabase()
    worker = Worker(database, every=60, jitter=30)
    assert {tick[-9:] for tick in run_for(1200, database, worker, stride=60)} == {":00+00:00"}
    delays = {(job.available_at - job.created_at).total_seconds() for job in worker.app.jobs()}
    assert len(delays) == 20
    assert 0 <= min(delays) < max(delays) <= 30
