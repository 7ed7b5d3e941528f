"""Schedules that a program sets."""

import asyncio
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

from queuety_core import (
    Cell,
    Dispatchable,
    InvalidArgument,
    InvalidState,
    Option,
    PayloadError,
    Queuety,
    current,
    hookimpl,
)
from queuety_schedule import (
    pause_schedule,
    remove_schedule,
    resume_schedule,
    run_now,
    schedules,
    set_schedule,
)
from support.clocked import ClockedDatabase, drain
from support.waiting import until


class Sync(Dispatchable, name="stored.Sync", queue="syncs"):
    tenant: int = 0

    def handle(self):
        return self.tenant


class SignUp(Dispatchable, name="stored.SignUp"):
    def handle(self):
        set_schedule(current().app, "from-a-job", Sync(tenant=2), every=7)


def scheduler_of(app):
    """Return a function that takes one turn of a worker's chore."""
    offered = app.plugins.hook.queuety_chores(app=app)
    [turn] = [c.run for chores in offered for c in chores if c.name == "stored schedules"]
    return turn


def pushed(app):
    jobs = reversed(app.jobs(limit=10_000))
    return [(job.meta["schedule"], job.meta["scheduled_for"][11:19]) for job in jobs]


@pytest.fixture
def database():
    return ClockedDatabase()


@pytest.fixture
def clocked(database):
    return database.open()


@pytest.fixture
def wait(database, clocked):
    """Let seconds pass, and then have a worker take a turn."""
    turn = scheduler_of(clocked)

    def wait(seconds):
        database.now += seconds
        return turn()

    return wait


def test_a_schedule_is_set_ticks_pauses_and_is_removed_on_every_driver(app):
    turn = scheduler_of(app)
    options = {"priority": 4, "max_attempts": 2, "meta": {"plan": "gold"}}
    set_schedule(app, "sync/7", Sync(tenant=7), every=0.02, overlap="allow", **options)
    until(lambda: (turn(), app.stats().pending)[1] >= 2, what="two ticks")
    pause_schedule(app, "sync/7")

    job, [info] = app.jobs()[0], schedules(app)
    assert (job.payload, job.queue, job.priority) == ({"tenant": 7}, "syncs", 4)
    assert (job.max_attempts, job.meta["plan"], job.meta["schedule"]) == (2, "gold", "sync/7")
    assert (info.paused, info.stored, info.last_job, info.payload) == (1, 1, job.id, job.payload)
    assert app.scan("schedules:due:") == {}
    resume_schedule(app, "sync/7")
    assert [remove_schedule(app, "sync/7"), remove_schedule(app, "sync/7")] == [True, False]
    assert [key for key in app.scan("schedule") if "sync/7" in key] == []


def test_a_schedule_commits_and_rolls_back_with_the_callers_connection(sql_url):
    engine = sa.create_engine(sql_url.replace("postgresql://", "postgresql+psycopg://"))
    with Queuety(sql_url) as app, engine.connect() as connection:
        app.driver.migrate()
        set_schedule(app, "undone", Sync(), every=60, connection=connection)
        connection.rollback()
        set_schedule(app, "kept", Sync(), every=60, connection=connection)
        connection.commit()
        for action in (run_now, pause_schedule, remove_schedule):
            action(app, "kept", connection=connection)
        connection.rollback()
        assert [(info.name, info.paused) for info in schedules(app)] == [("kept", False)]
        assert app.jobs() == []
    engine.dispose()


def test_async_code_sets_a_schedule_in_its_own_transaction(sqlite_url):
    from sqlalchemy.ext.asyncio import create_async_engine

    async def main(app):
        engine = create_async_engine(sqlite_url.replace("sqlite:", "sqlite+aiosqlite:"))
        async with engine.begin() as connection:
            await app.aio.call(set_schedule, app, "sync", Sync(), every=60, connection=connection)
            assert await app.aio.call(schedules, app) == []
        await engine.dispose()
        return await app.aio.call(schedules, app)

    with Queuety(sqlite_url) as app:
        app.driver.migrate()
        assert [info.name for info in asyncio.run(main(app))] == ["sync"]


def test_the_fixtures_clock_stops_at_each_tick_of_a_schedule_set_at_any_time(queuety):
    queuety.jump(start := datetime(2030, 1, 1, tzinfo=UTC))
    queuety.drain()
    set_schedule(queuety.app, "daily", Sync(tenant=1), cron="0 9 * * *", timezone="Asia/Tokyo")
    runs = queuety.advance(timedelta(days=40))
    assert [job.created_at - start for job in runs] == [timedelta(days=n) for n in range(1, 41)]

    SignUp().dispatch(delay=100)
    runs = [job.created_at for job in queuety.advance(450) if job.result == 2]
    assert len(runs) == 50
    assert {run.timestamp() % 7 for run in runs} == {0}


def test_an_equal_call_writes_nothing_and_each_tick_gets_its_own_plugin_meta(database, monkeypatch):
    class Tracing:
        calls = 0

        @hookimpl
        def queuety_push_meta(self):
            def stamp(name, queue):
                self.calls += 1
                return {"trace": self.calls}

            return stamp

    app = Queuety("clocked://", plugins=[database, Tracing()])
    set_schedule(app, "sync", Sync(), every=60, overlap="allow")
    database.now += 60
    with monkeypatch.context() as patch:
        patch.setattr(app.driver, "write_cells", lambda cells: pytest.fail(f"Wrote {cells}"))
        set_schedule(app, "sync", Sync(), every=timedelta(minutes=1), overlap="allow")
    scheduler_of(app)()
    run_now(app, "sync")
    assert [job.meta["trace"] for job in app.jobs()] == [4, 3]


def test_a_new_payload_keeps_a_due_tick_and_a_new_timetable_starts_afresh(database, clocked, wait):
    for name in ("payload", "timetable"):
        set_schedule(clocked, name, Sync(tenant=1), every=60)
    database.now += 60
    set_schedule(clocked, "payload", Sync(tenant=2), every=60)
    set_schedule(clocked, "timetable", Sync(tenant=1), every=30)
    wait(0)
    assert [job.payload for job in clocked.jobs()] == [{"tenant": 2}]
    wait(20)
    assert pushed(clocked) == [("payload", "00:01:00"), ("timetable", "00:01:30")]
    assert len(clocked.scan("schedules:due:")) == 2


def test_a_pause_outlasts_a_change_and_no_tick_is_made_up_after_it(clocked, wait):
    set_schedule(clocked, "sync", Sync(), every=60)
    pause_schedule(clocked, "sync")
    set_schedule(clocked, "sync", Sync(tenant=1), every=60)
    wait(600)
    resume_schedule(clocked, "sync")
    assert (wait(0), wait(49.5), pushed(clocked)) == (None, 0.5, [])
    wait(0.5)
    assert pushed(clocked) == [("sync", "00:11:00")]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("hours", "fate", "ticks"), [(2, "repeat no tick", 1), (24 * 365, "start again", 3)]
)
def test_a_clock_set_back_is_logged_and_only_a_short_step_is_waited_out(
    database, clocked, caplog, restarts, hours, fate, ticks
):
    set_schedule(clocked, "sync", Sync(), every=60, overlap="allow")
    turn = scheduler_of(clocked)
    for seconds in (60, -hours * 3600, 1, 60, 60):
        database.now += seconds
        turn = scheduler_of(clocked) if restarts and seconds < 0 else turn
        turn()
    assert len(pushed(clocked)) == ticks
    assert [fate in line for line in caplog.messages if "clock went back" in line] == [True]


def test_a_tick_is_not_repeated_by_a_change_made_while_the_clock_is_behind(database, clocked, wait):
    set_schedule(clocked, "sync", Sync(), every=60, overlap="allow")
    wait(120)
    database.now -= 100
    set_schedule(clocked, "sync", Sync(), cron="* * * * *", overlap="allow")
    for _ in range(4):
        wait(40)
    assert [tick for _, tick in pushed(clocked)] == ["00:02:00", "00:03:00"]


def test_an_outage_ends_in_one_run_and_an_unended_run_skips_ticks(clocked, wait, caplog):
    set_schedule(clocked, "sync", Sync(), cron="* * * * *")
    wait(3600)
    wait(60)
    assert pushed(clocked) == [("sync", "01:00:00")]
    assert '"sync" skipped a tick: its last run, job 1, has not ended' in caplog.text
    with pytest.raises(InvalidState, match="job 1, has not ended"):
        run_now(clocked, "sync")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, 'it needs "cron"'),
        ({"every": 5, "cron": "* * * * *"}, "not both"),
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": 5}, "cron must be text"),
        ({"every": "5m"}, "must be seconds"),
        ({"every": 5, "timezone": "helsinki"}, 'Did you mean "Europe/Helsinki"'),
        ({"every": 5, "overlap": "queue"}, '"skip" or "allow"'),
        ({"every": 5, "jitter": -1}, "jitter must be zero or more"),
        ({"every": 5, "jitter": 6}, "at most the interval"),
        ({"every": 5, "jiter": 1}, 'Did you mean "jitter"'),
        ({"evry": 5}, 'Did you mean "every"'),
        ({"every": 5, "qeue": "a"}, 'Did you mean "queue"'),
        ({"every": 5, "priority": "high"}, "priority must be a whole number"),
        ({"every": 5, "at": datetime(2030, 1, 1, tzinfo=UTC)}, "takes no at="),
        ({"every": 5, "payload": {"tenat": 1}}, 'Did you mean "tenant"'),
    ],
)
def test_a_bad_value_is_refused_and_nothing_is_stored(clocked, options, message):
    with pytest.raises((InvalidArgument, PayloadError), match=message):
        set_schedule(clocked, "sync", Sync, **options)
    assert clocked.scan("schedule") == {}


def test_a_misleading_step_is_refused_with_the_line_that_says_what_it_does(clocked):
    with pytest.raises(InvalidArgument, match=r'every 45 minutes.*write "0,45 \* \* \* \*"'):
        set_schedule(clocked, "sync", Sync(), cron="*/45 * * * *")
    assert schedules(clocked) == []


def test_the_config_file_keeps_its_names(database, clocked, caplog):
    configured = database.open(schedule=[{"name": "sync", "job": "stored.Sync", "every": 60}])
    with pytest.raises(InvalidArgument, match='config file has a schedule "sync"'):
        set_schedule(configured, "sync", Sync(), every=5)
    with pytest.raises(InvalidArgument, match="is in the config file"):
        remove_schedule(configured, "sync")

    set_schedule(clocked, "sync", Sync(), every=5)  # This app has no such file.
    database.now += 5
    scheduler_of(configured)()
    assert (pushed(clocked), [info.stored for info in schedules(configured)]) == ([], [False])
    assert "the config file has an entry of the same name" in caplog.text
    assert remove_schedule(configured, "sync")


def test_pages_list_the_files_entries_and_then_the_stored_ones_each_once(database):
    app = database.open(schedule=[{"name": n, "job": "stored.Sync", "every": 9} for n in "zya"])
    for name in ("b2", "a1", "b1", "zz"):
        set_schedule(app, name, Sync(), every=60)
    pages = [schedules(app, limit=2)]
    while pages[-1]:
        pages.append(schedules(app, limit=2, after=pages[-1][-1].name))
    names = [[info.name for info in page] for page in pages]
    assert names == [["z", "y"], ["a", "a1"], ["b1", "b2"], ["zz"], []]
    assert [info.name for info in schedules(app, prefix="z")] == ["z", "zz"]


def test_bad_schedules_stop_no_other_and_lose_no_tick(database, clocked, wait, monkeypatch, caplog):
    for number in range(20):
        set_schedule(clocked, f"s{number}", Sync(tenant=number), every=3600)
    key = "schedules:definition:s"
    no_zone = clocked.read(key + "1")
    no_zone["schedule"]["timezone"] = "Mars/Olympus"
    values = {"0": "nonsense", "1": no_zone}
    clocked.driver.write_cells([Cell(key + n, json.dumps(value)) for n, value in values.items()])
    insert = clocked.driver.insert

    def refuse_one(jobs):
        if any(json.loads(job.payload) == {"tenant": 3} for job in jobs):
            raise RuntimeError("A plugin refuses this job.")
        return insert(jobs)

    with monkeypatch.context() as patch:
        patch.setattr(clocked.driver, "insert", refuse_one)
        wait(3600)
    assert sorted(job.payload["tenant"] for job in clocked.jobs()) == [2, *range(4, 20)]
    assert all(f'"s{number}" is put off' in caplog.text for number in (0, 1, 3))
    assert [info.name for info in schedules(clocked) if info.error] == ["s0", "s1"]

    assert remove_schedule(clocked, "s0")
    set_schedule(clocked, "s1", Sync(tenant=1), every=3600)
    wait(30)
    assert Counter(pushed(clocked)) == {(f"s{n}", "01:00:00"): 1 for n in range(1, 20)}
    assert len(clocked.scan("schedules:due:")) == 19


def test_an_idle_turn_makes_one_small_query_with_schedules_as_without(sqlite_url, monkeypatch):
    with Queuety(sqlite_url) as app:
        turn, send, rows = scheduler_of(app), app.driver.send, []

        def counted(*arguments):
            found = send(*arguments)
            rows.append(len(found))
            return found

        def rows_read_by_each_query():
            turn()
            rows.clear()
            with monkeypatch.context() as patch:
                patch.setattr(app.driver, "send", counted)
                assert turn() is None
            return list(rows)

        assert rows_read_by_each_query() == [0]
        for number in range(20):
            set_schedule(app, f"s{number}", Sync(), every=timedelta(days=36500))
        assert rows_read_by_each_query() == [1]


@pytest.mark.parametrize("in_file", [True, False])
def test_when_the_last_run_was_and_how_it_ended_outlast_its_job(database, in_file):
    timing = {"cron": "0 3 * * *", "timezone": "Asia/Tokyo", "queue": "default"}
    app = database.open(schedule=[{"name": "sync", "job": "stored.Sync", **timing}] * in_file)
    if not in_file:
        set_schedule(app, "sync", Sync(), **timing)
    app.cancel(earlier := run_now(app, "sync"))
    last = run_now(app, "sync")
    strangers = [app.push(Sync(), meta={"schedule": value}) for value in ("sync", ["x"], "\n")]
    drain(app)
    database.now += 500
    for job in (last, earlier, *strangers):
        app.delete(job)
    [info] = schedules(app)
    assert (info.last_job, info.last_state, info.last_job_deleted) == (last, "done", True)
    assert info.last_run.isoformat() == "2030-01-01T09:00:10+09:00"


def test_an_equal_call_in_an_open_transaction_holds_up_no_tick(postgres_url):
    engine = sa.create_engine(postgres_url.replace("postgresql://", "postgresql+psycopg://"))
    with Queuety(postgres_url) as app, ThreadPoolExecutor() as pool, engine.begin() as connection:
        set_schedule(app, "sync", Sync(), every=0.02)
        set_schedule(app, "sync", Sync(), every=0.02, connection=connection)
        turn = scheduler_of(app)
        until(lambda: (pool.submit(turn).result(30), app.jobs())[1], what="a tick")
    engine.dispose()


def test_each_tick_has_the_group_and_the_options_that_plugins_declare(database):
    seen = []

    def around_push(tx, jobs, insert):
        seen.extend(job.options for job in jobs)
        return insert(jobs)

    class Colours:
        @hookimpl
        def queuety_options(self):
            return {"colour": Option(str.upper, around_push=around_push)}

    app = Queuety("clocked://", plugins=[database, Colours()])
    set_schedule(app, "sync", Sync(), every=60, overlap="allow", group=7, colour="red")
    database.now += 60
    scheduler_of(app)()
    run_now(app, "sync")
    assert seen == [{"colour": "RED"}] * 2
    assert [(job.group, list(job.meta)) for job in app.jobs()] == [
        ("7", ["schedule", "scheduled_for"])
    ] * 2
    with pytest.raises(InvalidArgument, match='Did you mean "colour"'):
        set_schedule(app, "sync", Sync(), every=60, color="red")


def test_a_time_zone_may_be_a_zoneinfo():
    with Queuety("memory://") as app:
        set_schedule(app, "paris", Sync(), cron="0 9 * * *", timezone=ZoneInfo("Europe/Paris"))
        assert [each.timezone for each in schedules(app)] == ["Europe/Paris"]
        with pytest.raises(InvalidArgument, match="or its ZoneInfo"):
            set_schedule(app, "offset", Sync(), cron="0 9 * * *", timezone=UTC)
