"""Durable jobs and their undo jobs behind middleware, and inside flows."""

import time
from types import SimpleNamespace

import pytest

from queuety_core import Dispatchable, Queuety, Skip, current, hookimpl, job
from queuety_durable import signal, sleep, step, steps_of, wait_for
from queuety_flows import Batch, Chain, cancel_flow, get_flow, retry_flow
from queuety_rate_limited import RateLimited
from queuety_timeout import Timeout
from queuety_unique_job import UniqueJob
from support.clocked import drain
from support.scripted import holding, nothing, scripted

world = SimpleNamespace()


@pytest.fixture(autouse=True)
def _fresh_world():
    world.log, world.fault, world.tenants = [], None, []


def release(_):
    if world.fault == "swallow":
        raise ConnectionError
    world.log.append("release")


class Booking(Dispatchable):
    def handle(self):
        step("book", lambda: world.log.append("book"), undo=release)
        wait_for("go")


class Meddling:
    @hookimpl
    def queuety_middleware(self):
        return {"meddling": lambda: self}

    def handle(self, job, next):
        world.tenants.append(current().meta.get("tenant"))
        if world.fault == "skip":
            raise Skip
        if world.fault != "return":
            try:
                next(job)
            except ConnectionError:
                world.log.append("swallowed")


def configured(database, entry):
    settings = {"middleware": [entry]}
    return Queuety("clocked://", settings=settings, plugins=[database, Meddling()])


def cancelled_booking(app, **options):
    booking = app.push(Booking(), **options)
    drain(app)
    app.cancel(booking)
    return booking


def test_an_undo_that_a_configured_lock_skips_runs_once_the_lock_is_free(database):
    entry = {"use": "unique_job", "key": "all", "queues": ["default"]}
    with configured(database, entry) as app:
        booking = app.push(Booking())
        drain(app)
        with holding(app, UniqueJob("all")):
            app.cancel(booking)
            assert app.process_next().state == "skipped"
        database.now += 2
        drain(app)
    assert world.log == ["book", "release"]


@pytest.mark.parametrize("fault", ["skip", "return", "swallow"])
def test_no_middleware_can_drop_an_undo_or_let_a_retry_pass_it(database, fault):
    with configured(database, {"use": "meddling"}) as app:
        booking = cancelled_booking(app)
        app.retry(booking)
        world.fault, pauses = fault, []
        for _ in range(14):
            missed = app.process_next()
            [undo] = app.jobs(name="queuety:undo", state="pending")
            assert f"Job {missed.id} ended as {missed.state} before" in app.why(undo.id)
            assert app.why(booking).startswith(f"It is waiting for job {undo.id} to undo")
            pauses.append(undo.available_at.timestamp() - database.now)
            database.now += 3601
        assert pauses[0] < 2.1
        assert 1799 < pauses[-1] < 3601

        world.fault, world.log = None, []
        drain(app)
    assert world.log == ["release", "book"]


def test_a_skipped_undo_is_followed_by_another_on_every_driver_and_a_cancel_ends_that(app):
    booking = cancelled_booking(app)
    app.delete(booking)
    [first] = app.jobs()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("queuety_durable.undo.Undo.middleware", lambda _: [Meddling()], raising=False)
        world.fault = "skip"
        drain(app)
    second, _ = app.jobs()
    assert (second.state, second.payload, second.meta) == ("pending", first.payload, first.meta)
    assert f"Job {first.id} ended as skipped" in app.why(second.id)

    app.cancel(second.id)
    assert app.stats().pending == 0
    app.retry(second.id)
    drain(app)
    assert (world.log, app.scan("durable:")) == (["book", "release"], {})


def test_middleware_finds_the_jobs_meta_on_its_undo_job(database):
    with configured(database, {"use": "meddling"}) as app:
        cancelled_booking(app, meta={"tenant": 7})
        drain(app)
    assert (world.tenants, world.log) == ([7, 7], ["book", "release"])


def test_each_resume_is_a_start_for_a_rate_limit_and_is_never_skipped(clocked, database):
    @job(max_attempts=1, middleware=[RateLimited(1, 60, when_blocked="skip")])
    def paced():
        step("first", lambda: world.log.append("first"))
        sleep("nap", 1)

    job_id = paced.dispatch()
    drain(clocked)
    database.now += 1
    drain(clocked)
    assert clocked.why(job_id).startswith("It is waiting for the rate limit")
    database.now += 60
    drain(clocked)
    assert (clocked.get(job_id).state, world.log) == ("done", ["first"])


def test_a_timeout_in_a_step_costs_that_step_alone(clocked):
    class Slow(Dispatchable, backoff=0):
        def handle(self):
            step("quick", lambda: world.log.append("quick"))
            step("slow", self.hang if current().attempt == 1 else nothing)

        def hang(self):
            Timeout(0.05).handle(self, lambda _: time.sleep(60))

    job_id = Slow().dispatch()
    assert clocked.process_next().error.startswith("JobTimeout")
    assert [info.name for info in steps_of(clocked, job_id)] == ["quick"]
    assert (clocked.process_next().state, world.log) == ("done", ["quick"])


@pytest.mark.parametrize(("when_blocked", "ending"), [("skip", "skipped"), ("defer", "done")])
def test_a_batch_ends_whether_its_locked_member_is_skipped_or_waits(clocked, when_blocked, ending):
    lock = UniqueJob("key", when_blocked=when_blocked)
    then = scripted(lambda: world.log.append("then"), [])
    with holding(clocked, lock):
        flow = Batch([scripted(nothing, [lock])], then=then).dispatch()
        drain(clocked)
        assert world.log == (["then"] if when_blocked == "skip" else [])
    drain(clocked)
    assert (getattr(get_flow(clocked, flow), ending), world.log) == (1, ["then"])


def test_a_retried_flow_waits_for_its_members_undo_job_which_is_no_member(app):
    flow = Chain(Booking(), scripted(lambda: world.log.append("next"), [])).dispatch()
    booking = app.process_next().id
    cancel_flow(app, flow)
    retry_flow(app, flow)
    drain(app)
    assert (world.log, get_flow(app, flow).remaining) == (["book", "release", "book"], 2)
    signal(app, booking, "go")
    drain(app)
    assert (world.log[3:], get_flow(app, flow).done) == (["next"], 2)
