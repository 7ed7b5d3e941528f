import json
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest

from queuety_core import Defer, Dispatchable, InvalidArgument, Queuety, job
from queuety_durable import sleep, step
from queuety_expiry import middleware, timers
from queuety_flows import Chain
from support.databases import engine_for
from support.scripted import Clock, nothing, push, raising
from support.waiting import until

undone = []


class Code(Dispatchable, name="expiry.Code", expires=60, queue="codes"):
    def handle(self):
        return "sent"


@job(name="expiry.book")
def book(nap: float):
    step("seat", lambda: "12A", undo=undone.append)
    sleep("nap", nap)


def has_expired(app, job):
    record = app.get(job)
    return record.state == "cancelled" and record.reason.startswith("It expired at ")


@pytest.mark.parametrize("unique", [None, "key"])
def test_a_duration_counts_from_when_the_job_is_due_even_in_a_paused_queue(queuety, unique):
    queuety.app.pause("codes")
    job = Code().dispatch(delay=100, unique=unique)

    queuety.advance(159.9)
    assert queuety.app.get(job).state == "pending"
    queuety.advance(0.1)
    assert has_expired(queuety.app, job)
    assert Code().dispatch(unique=unique) != job


def test_a_low_limit_on_payloads_does_not_limit_a_batch():
    clock = Clock()
    with Queuety("clock://", plugins=[clock], settings={"max_payload_bytes": 100}) as app:
        jobs = app.push_many([Code()] * 1500)
        clock.now += 60
        while due := app.driver.scan_cells(timers.PREFIX, limit=10):
            timers.on_due(app, {cell.key: json.loads(cell.value) for cell in due})
        assert len(jobs) == app.stats().cancelled == 1500


def test_a_job_expires_in_a_queue_that_nobody_serves(app):
    job = app.push(Code(), expires=0.05)

    until(lambda: app.process_next() or has_expired(app, job))
    assert app.driver.scan_cells("expiry:", limit=1) == []


def test_a_moment_may_be_a_datetime_or_iso_text_and_may_precede_the_delay(queuety):
    moment = queuety.now + timedelta(seconds=30)
    jobs = [Code().dispatch(delay=3600, expires=form) for form in (moment, moment.isoformat())]

    assert queuety.advance(30) == []
    assert all(has_expired(queuety.app, job) for job in jobs)
    assert f"{moment:%Y-%m-%d %H:%M:%S} UTC" in queuety.app.why(jobs[0])


def test_no_run_starts_late_even_if_the_timer_is_gone(queuety):
    job = Code().dispatch()
    queuety.app.transact(lambda tx: [tx.remove(key) for key in tx.scan("expiry:")])
    queuety.jump(60)

    [claimed] = queuety.drain()
    assert has_expired(queuety.app, job) and claimed.result is None


def test_a_job_that_runs_in_time_leaves_no_timer(queuety):
    Code().dispatch()

    assert [job.result for job in queuety.drain()] == ["sent"]
    assert queuety.app.scan("expiry:") == {}


@pytest.mark.parametrize("unique", [None, "key"])
def test_deferring_does_not_move_the_expiry(queuety, unique):
    job = push(queuety.app, raising(Defer(25)), expires=60, unique=unique)

    queuety.advance(60)
    assert has_expired(queuety.app, job)


def test_a_run_is_not_stopped_but_is_not_followed_by_another():
    clock = Clock()
    app = clock.app()

    def slow(then):
        clock.now += 100
        app.process_next("other")  # Runs the timers.
        then()

    ends = push(app, lambda: slow(nothing), expires=10)
    assert (app.process_next().state, app.get(ends).reason) == ("done", None)
    defers = push(app, lambda: slow(raising(Defer(3600))), expires=10)
    assert app.process_next().state == "pending"
    clock.now += 2
    app.process_next()
    assert has_expired(app, defers)


def test_a_push_whose_key_is_held_gives_the_holder_no_expiry(queuety):
    holder = push(queuety.app, nothing, unique="key", delay=500)

    assert push(queuety.app, nothing, unique="key", delay=500, expires=1) == holder
    assert "expires" not in queuety.app.get(holder).options
    assert [job.state for job in queuety.advance(500)] == ["done"]


def test_retry_clears_the_expiry_and_keeps_the_rest(app):
    job = app.push(Code(), expires=datetime(2001, 1, 1, tzinfo=UTC), meta={"a": 1}, group="g")
    assert app.process_next("codes") is None and has_expired(app, job)

    app.retry(job)

    done = app.process_next("codes")
    assert (done.result, done.options, done.meta, done.group) == ("sent", {}, {"a": 1}, "g")


def test_a_debounced_jobs_expiry_follows_its_newest_push(queuety):
    queuety.app.pause("codes")
    job = Code().dispatch(unique="key", debounce=100, expires=10)
    queuety.advance(50)
    Code().dispatch(unique="key", debounce=100)

    queuety.advance(159)
    assert queuety.app.get(job).state == "pending"
    queuety.advance(1)
    assert has_expired(queuety.app, job)


def test_an_expired_job_has_its_steps_undone(queuety):
    undone.clear()
    job = book.job(3600).dispatch(expires=60)

    queuety.advance(60)
    assert has_expired(queuety.app, job) and undone == ["12A"]


def test_a_members_duration_counts_from_its_turn(queuety):
    Chain(book.job(1000), Code()).dispatch()

    queuety.advance(1000)
    assert queuety.assert_pushed(Code).result == "sent"


def test_an_expired_member_stops_its_flow_and_runs_at_a_retry(queuety):
    queuety.app.pause("codes")
    Chain(book.job(1000), Code(), book.job(0)).dispatch()
    _, code, last = (job.id for job in queuety.pushed())

    queuety.advance(1059)
    assert queuety.app.get(code).state == "pending"
    queuety.advance(1)
    assert has_expired(queuety.app, code) and queuety.app.get(last).state == "cancelled"

    queuety.app.resume("codes")
    queuety.app.retry(code)
    queuety.drain()
    assert queuety.app.get(last).state == "done"


def test_a_mass_of_jobs_expires_a_part_at_a_time(queuety):
    queuety.app.push_many([Code()] * 1200)
    queuety.jump(60)

    queuety.drain("default")
    assert 0 < queuety.app.stats().cancelled <= 1000
    queuety.advance(60, "default")
    assert queuety.app.stats().cancelled == 1200


def test_a_rolled_back_push_leaves_no_timer(sql_url):
    with Queuety(sql_url) as app, engine_for(sql_url).connect() as connection:
        app.stats()
        app.push(Code(), connection=connection)
        connection.rollback()
        assert app.scan("expiry:") == {}
        job = app.push(Code(), connection=connection)
        connection.commit()
        assert [timer["jobs"] for timer in app.scan("expiry:").values()] == [[job]]


@pytest.mark.parametrize(
    ("expires", "message"),
    [
        (0, "more than zero"),
        (True, "seconds, a timedelta"),
        (date(2030, 1, 1), "a timedelta, a datetime"),
        ("soon", "a time such as"),
        (datetime(2030, 1, 1), "no time zone"),
        (1_900_000_000, "looks like a Unix time"),
    ],
)
def test_an_expiry_that_cannot_be_meant_is_refused(queuety, expires, message):
    with pytest.raises(InvalidArgument, match=message):
        Code().dispatch(expires=expires)


def test_jobs_of_one_claim_share_the_time_only_while_their_moment_is_far(monkeypatch):
    times = iter([100.0, 100.6, 500.0])

    class Run:
        claim = SimpleNamespace(token=1)
        now = property(lambda self: next(times))

    monkeypatch.setattr(middleware, "_READING_SECONDS", 3600)
    has_passed = middleware.CancelIfExpired()._has_passed
    assert [has_passed(at, Run()) for at in (200, 200, 100.5, 200)] == [False, False, True, False]
    Run.claim = SimpleNamespace(token=2)
    assert has_passed(200, Run())
