"""Options, timers and streams: what plugins build debounce, expiry, events and logs on."""

import uuid

import pytest

from queuety_core import (
    Cancel,
    Dispatchable,
    InvalidArgument,
    InvalidState,
    Option,
    Queuety,
    as_name,
    current,
    hookimpl,
)
from support.scripted import Clock, nothing, push, run


class Colours:
    """A plugin whose option is checked, counted at each push, and obeyed at each run."""

    def __init__(self):
        self.batches = []

    @hookimpl
    def queuety_options(self):
        return {"colour": Option(self.parse, self.check, self.around_push, self)}

    def parse(self, value):
        return as_name(value, "colour").lower()

    def check(self, job):
        if job.priority:
            raise InvalidArgument("A coloured job has no priority.")

    def around_push(self, tx, jobs, insert):
        self.batches.append([job.options for job in jobs])
        tx.set("pushes", tx.get("pushes", 0) + 1)
        return insert(jobs)

    def handle(self, job, next):
        if current().options["colour"] == "red":
            raise Cancel("It is red.")
        return next(job)


@pytest.fixture
def colours():
    return Colours()


@pytest.fixture
def coloured(colours, sqlite_url):
    with Queuety(sqlite_url, plugins=[colours]) as app:
        yield app


def test_a_plugins_option_is_inherited_overridden_and_kept_out_of_meta(coloured, colours):
    class Base(Dispatchable, colour="GREEN"):
        pass

    class Paint(Base):
        def handle(self):
            return current().options, current().meta

    coloured.push_many([Paint(), Paint()], meta={"a": 1})
    red = coloured.push(Paint(), colour="Red", delay=60)
    coloured.run_now(red)
    push(coloured, nothing, queue="plain")

    assert colours.batches == [[{"colour": "green"}] * 2, [{"colour": "red"}]]
    assert coloured.read("pushes") == 2
    first, _, last = (coloured.process_next() for _ in range(3))
    assert first.result == [first.options, first.meta] == [{"colour": "green"}, {"a": 1}]
    assert (last.state, last.reason, last.attempts) == ("cancelled", "It is red.", 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "red"}, 'Did you mean "colour"'),
        ({"colour": 7}, "colour must be"),
        ({"colour": "red", "priority": 1}, "has no priority"),
        ({"group": True}, "group must be"),
    ],
)
def test_a_bad_option_is_refused_and_nothing_is_stored(coloured, options, message):
    with pytest.raises(InvalidArgument, match=message):
        push(coloured, nothing, **options)

    assert coloured.jobs() == []


def test_a_job_waits_for_a_worker_that_has_the_plugin_for_its_option(coloured, sqlite_url):
    push(coloured, nothing, colour="red")

    with Queuety(sqlite_url) as plain:
        job = plain.process_next()

    assert job.state == "pending" and 'the option "colour"' in job.reason


def test_a_jobs_group_comes_from_the_push_or_from_a_field(app):
    class Sync(Dispatchable, group_by="tenant"):
        tenant: uuid.UUID | int | None

        def handle(self):
            return current().group

    app.push_many([Sync(tenant=7), Sync(tenant=None), Sync(tenant=uuid.UUID(int=1))])
    app.push(Sync(tenant=7), group="other")

    jobs = [app.process_next() for _ in range(4)]
    assert {job.result for job in jobs} == {"7", None, str(uuid.UUID(int=1)), "other"}
    assert all(job.group == job.result and job.meta == {} for job in jobs)


def test_only_a_job_that_waits_for_a_time_can_be_run_now(app):
    parked = app.transact(lambda tx: tx.insert([app.prepare("x").parked("key", "It naps.")]))[0]

    with pytest.raises(InvalidState, match="It naps"):
        app.run_now(parked)


def test_a_timer_comes_again_until_its_handler_removes_it():
    calls, clock = [], Clock()

    class Alarms:
        @hookimpl
        def queuety_timers(self, app):
            def ring(cells):
                calls.append(dict(cells))
                assert len(calls) > 1, "The first call fails."
                app.transact(lambda tx: tx.remove("alarm:a"))

            return {"alarm:": ring}

    app = Queuety("clock://", plugins=[clock, Alarms()])
    app.transact(lambda tx: [tx.set(key, 1, expires_in=60) for key in ("alarm:a", "other")])
    counts = []
    for seconds in (59, 1, 9, 1, 3600):
        clock.now += seconds
        app.process_next()
        counts.append(len(calls))

    assert counts == [0, 1, 1, 2, 2]
    assert calls[0] == {"alarm:a": 1}
    assert app.driver.scan_cells("", limit=1) == []


def test_a_stream_is_read_from_any_place_over_attempts_and_goes_with_its_job(app):
    def body():
        for number in range(50):
            current().append("tokens", [current().attempt, number], cap=10_000)
            if number % 20 == 0:
                current().flush()
        raise ValueError

    job = run(app, body, max_attempts=2).id
    app.process_next()
    other = run(app, lambda: current().append("tokens", "kept", cap=100)).id

    everything = app.streams.read(job, "tokens")
    assert [e.value for e in everything] == [[a, n] for a in (1, 2) for n in range(50)]
    assert [(e.number, e.attempt) for e in everything] == [(n + 1, n // 50 + 1) for n in range(100)]
    assert app.streams.read(job, "tokens", after=31, limit=40) == everything[31:71]
    app.delete(job)
    assert [info.job_id for info in app.streams.named("tokens", [job, other])] == [other]
    assert len(app.driver.scan_cells("queuety:", limit=10)) == 2


def test_a_stream_stops_at_its_cap_and_says_so(app):
    job = run(app, lambda: [current().append("log", "x" * 20, cap=100) for _ in range(4)])

    assert job.result == [True, True, False, False]
    assert [(s.name, s.length, s.is_full) for s in app.streams.of_job(job.id)] == [("log", 2, True)]
