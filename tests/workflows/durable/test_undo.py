import asyncio
import contextlib
import random
import time
from types import SimpleNamespace

import pytest

from queuety_core import Dispatchable, Fail, InvalidState, Skip, current, job
from queuety_core.jobs.registry import by_name
from queuety_durable import (
    SignalTimeout,
    aio,
    idempotency_key,
    signal,
    sleep,
    step,
    steps_of,
    wait_for,
)
from queuety_engine.maintenance import prune
from support.clocked import drain

world = SimpleNamespace()


@pytest.fixture(autouse=True)
def _fresh_world():
    world.log, world.broken, world.keys = [], set(), []


def act(what):
    if what in world.broken:
        raise ConnectionError(what)
    world.log.append(what)
    world.keys.append(idempotency_key())
    return what


def take_back(what):
    act(f"undo {what}")


class Saga(Dispatchable, max_attempts=2, backoff=0):
    waits: bool = False

    def handle(self):
        step("a", lambda: act("a"), undo=take_back)
        step("b", lambda: act("b"))
        step("c", lambda: act("c"), undo=take_back)
        if self.waits:
            wait_for("go")
        step("d", lambda: act("d"), undo=take_back)


class AsyncSaga(Saga):
    async def handle(self):
        async def later(function, what):
            await asyncio.sleep(0)
            return function(what)

        await aio.step("a", lambda: later(act, "a"), undo=lambda what: later(take_back, what))
        await aio.step("b", lambda: later(act, "b"))
        await aio.step("c", lambda: act("c"), undo=take_back)
        if self.waits:
            await aio.wait_for("go")
        await aio.step("d", lambda: later(act, "d"), undo=take_back)


both_kinds = pytest.mark.parametrize("saga", [Saga, AsyncSaga])


def undo_jobs(app):
    return app.jobs(name="queuety:undo")


@both_kinds
def test_a_final_failure_undoes_in_reverse_and_a_retry_runs_undone_steps_again(app, saga):
    world.broken = {"d"}
    job_id = saga().dispatch()
    app.process_next()
    assert undo_jobs(app) == []
    drain(app)
    assert world.log == ["a", "b", "c", "undo c", "undo a"]
    assert [s.state for s in steps_of(app, job_id)] == ["undone", "done", "undone"]
    assert undo_jobs(app)[0].result == {"undone": ["c", "a"]}

    world.broken = set()
    app.retry(job_id)
    drain(app)
    assert (app.get(job_id).state, world.log[5:]) == ("done", ["a", "c", "d"])
    assert len(set(world.keys)) == 8

    app.delete(job_id)
    assert app.scan("durable:") == {}


@both_kinds
def test_cancelling_a_waiting_job_undoes_its_steps(app, saga):
    job_id = saga(waits=True).dispatch()
    drain(app)
    app.cancel(job_id)
    drain(app)
    assert world.log == ["a", "b", "c", "undo c", "undo a"]
    assert (app.get(job_id).state, steps_of(app, job_id)[-1].state) == ("cancelled", "cut short")


def test_deleting_a_waiting_job_undoes_its_steps_and_then_removes_them(app):
    job_id = Saga(waits=True).dispatch()
    drain(app)
    app.delete(job_id)
    drain(app)
    assert (world.log[3:], app.scan("durable:")) == (["undo c", "undo a"], {})


def test_pruning_removes_a_jobs_records_but_a_failed_job_keeps_them(clocked, database):
    done = Saga().dispatch()
    drain(clocked)
    world.broken = {"d"}
    failed = Saga().dispatch()
    drain(clocked)
    database.now += clocked.settings.retention + 1
    prune(clocked, clocked.settings.retention)
    assert [record.id for record in clocked.jobs()] == [failed]
    assert (clocked.scan(f"durable:of:{done}:"), len(steps_of(clocked, failed))) == ({}, 3)
    clocked.delete(failed)
    assert clocked.scan("durable:") == {}


def test_a_job_that_is_done_or_skipped_or_has_no_undo_gets_no_undo_job(clocked):
    @job
    def skipping():
        step("a", lambda: act("a"), undo=take_back)
        raise Skip("enough")

    @job
    def plain():
        step("a", lambda: act("a"))
        raise Fail("no")

    clocked.push_many([Saga(), skipping.job(), plain.job()])
    drain(clocked)
    assert [record.state for record in clocked.jobs()] == ["failed", "skipped", "done"]


@both_kinds
def test_an_undo_that_raises_is_tried_again_and_holds_back_earlier_ones(clocked, database, saga):
    @job
    def first_undo_breaks():
        world.broken = {"undo c"}

    job_id = saga(waits=True).dispatch()
    first_undo_breaks.dispatch()
    drain(clocked)
    clocked.cancel(job_id)
    record = clocked.process_next()
    assert (record.error, world.log[3:]) == ("ConnectionError: undo c", [])
    assert f'While undoing the step "c" of job {job_id}.' in record.history[0].traceback

    for world.broken in ({"undo a"}, set()):
        database.now += 3600
        drain(clocked)
    assert (world.log[3:], clocked.get(record.id).state) == (["undo c", "undo a"], "done")


def test_a_job_retried_before_its_undo_waits_for_it(app):
    job_id = Saga(waits=True).dispatch()
    drain(app)
    for _ in range(2):
        app.cancel(job_id)
        app.retry(job_id)
    [undo] = undo_jobs(app)
    assert app.why(job_id).startswith(f"It is waiting for job {undo.id} to undo its steps.")
    signal(app, job_id, "go")
    drain(app)
    assert world.log[3:] == ["undo c", "undo a", "a", "c", "d"]


def give_up_undoing(app, database):
    world.broken = {"d", "undo a"}
    job_id = Saga().dispatch()
    for _ in range(10):
        drain(app)
        database.now += 2 * 3600
    [undo] = undo_jobs(app)
    assert (undo.state, world.log[3:]) == ("failed", ["undo c"])
    world.broken, world.log = set(), []
    return job_id, undo.id


def test_a_job_and_its_failed_undo_retried_together_run_in_the_right_order(clocked, database):
    give_up_undoing(clocked, database)
    assert clocked.retry_many(state="failed") == 2
    drain(clocked)
    assert world.log == ["undo a", "a", "c", "d"]


def test_a_failed_undo_does_nothing_once_its_job_has_run_again(clocked, database):
    job_id, undo = give_up_undoing(clocked, database)
    clocked.retry(job_id)
    drain(clocked)
    clocked.retry(undo)
    drain(clocked)
    assert (world.log, clocked.get(undo).state) == (["c", "d"], "skipped")


@pytest.mark.parametrize(("then", "log"), [("retry", ["undo a"]), ("delete", [])])
def test_a_failed_undo_keeps_the_records_of_a_deleted_job(clocked, database, then, log):
    job_id, undo = give_up_undoing(clocked, database)
    clocked.delete(job_id)
    getattr(clocked, then)(undo)
    drain(clocked)
    assert (world.log, clocked.scan("durable:")) == (log, {})


def test_undos_run_with_the_jobs_own_context_and_what_handle_has_open(clocked, database):
    seen = []

    @job
    def order(sku: str):
        with contextlib.ExitStack() as stack:
            stack.callback((client := {"open": True}).clear)
            items = step(
                f"reserve-{current().id}-{current().meta['shop']}",
                lambda: [sku],
                undo=lambda value: seen.append((value, dict(client), current().id)),
            )
            items.clear()
            sleep("nap", 5)
            with contextlib.suppress(SignalTimeout):
                wait_for("never", 5)
            with contextlib.suppress(ConnectionError):
                step("optional", lambda: act("optional"))
            step("last", int, undo=int)
            seen.append("beyond the last step")
            raise Fail("no")

    job_id = clocked.push(order.job("tea"), meta={"shop": "north"})
    for _ in range(3):
        drain(clocked)
        database.now += 5
    assert seen == ["beyond the last step", (["tea"], {"open": True}, job_id)]


def test_an_undo_that_raises_skip_fails_the_undo_job(clocked):
    def nothing_to_do(_):
        raise Skip

    @job
    def order():
        step("a", lambda: act("a"), undo=take_back)
        step("b", int, undo=nothing_to_do)
        raise Fail("no")

    order.dispatch()
    drain(clocked)
    [undo] = undo_jobs(clocked)
    assert (undo.state, world.log) == ("failed", ["a"])
    assert "An undo raised Skip" in undo.error


def test_undos_that_a_deadline_in_handle_stops_are_tried_again(clocked, database):
    @job
    def order():
        step("a", lambda: act("a"), undo=take_back)
        with current().deadline(world.patience):
            step("b", int, undo=lambda _: time.sleep(world.pause))
        world.patience, world.pause = 0.3, 60
        raise Fail("no")

    world.patience = 60
    order.dispatch()
    drain(clocked)
    [undo] = undo_jobs(clocked)
    assert (undo.state, undo.attempts, world.log) == ("pending", 1, ["a"])
    assert "stopped by a deadline" in undo.error

    world.patience, world.pause = 60, 0
    database.now += 60
    drain(clocked)
    assert (clocked.get(undo.id).result, world.log) == ({"undone": ["b", "a"]}, ["a", "undo a"])


def test_a_fallback_step_is_undone_though_the_step_before_it_never_finished(clocked):
    @job
    def order():
        try:
            step("card", lambda: act("card"), undo=take_back)
        except Exception:
            step("invoice", lambda: act("invoice"), undo=take_back)
        world.broken = set()
        raise Fail("no")

    world.broken = {"card"}
    order.dispatch()
    drain(clocked)
    assert world.log == ["invoice", "undo invoice"]


def test_steps_that_handle_no_longer_reaches_are_named_and_the_rest_undone(clocked):
    @job
    def order():
        step("a", lambda: act("a"), undo=take_back)
        if "b" not in world.log:
            step("b", lambda: act("b"), undo=take_back)
        raise Fail("no")

    order.dispatch()
    drain(clocked)
    [undo] = undo_jobs(clocked)
    assert (world.log, undo.state) == (["a", "b", "undo a"], "failed")
    assert 'no longer comes to them: "b"' in undo.error


def test_an_error_between_steps_makes_the_undo_try_again_rather_than_lose_its_order(
    clocked, database
):
    @job
    def order():
        step("a", lambda: act("a"), undo=take_back)
        if world.broken:
            raise ConnectionError("lookup")
        step("b", lambda: act("b"), undo=take_back)
        world.broken = {"lookup"}
        raise Fail("no")

    order.dispatch()
    drain(clocked)
    assert (undo_jobs(clocked)[0].error, world.log) == ("ConnectionError: lookup", ["a", "b"])
    world.broken = set()
    database.now += 60
    drain(clocked)
    assert world.log[2:] == ["undo b", "undo a"]


def test_a_payload_at_the_size_limit_can_still_be_undone(database):
    @job
    def order(text: str):
        step("a", lambda: act("a"), undo=take_back)
        raise Fail("no")

    app = database.open(max_payload_bytes=1000)
    app.push(order.job("é" * 494))
    drain(app)
    assert world.log == ["a", "undo a"]


def test_a_bulk_cancel_finds_the_few_jobs_that_have_steps_among_many(app):
    ids = app.push_many([Saga(waits=True)] * 8)
    drain(app)
    plain = app.push_many([Saga()] * 3, delay=60)
    app.cancel_many(ids=[ids[0], ids[-1], *plain])
    assert sorted(undo.meta["undoes"] for undo in undo_jobs(app)) == [ids[0], ids[-1]]


@pytest.mark.parametrize("seed", range(15))
def test_whatever_is_done_to_a_saga_no_effect_is_doubled_or_left_behind(clocked, database, seed):
    rng = random.Random(seed)
    job_id = rng.choice([Saga, AsyncSaga])(waits=True).dispatch()

    def work():
        world.broken = set(rng.sample(["a", "c", "d", "undo a", "undo c", *"vwxyz"], 2))
        database.now += 7200
        clocked.process_next()

    def any_job():
        return rng.choice(clocked.jobs()).id

    moves = [work] * 4 + [
        lambda: clocked.cancel(any_job()),
        lambda: clocked.retry(any_job()),
        lambda: clocked.retry_many(state="cancelled"),
    ]
    for _ in range(40):
        with contextlib.suppress(InvalidState):
            rng.choice(moves)()
    world.broken = set()
    database.now += 7200
    clocked.delete(job_id)
    for state in ("failed", "cancelled"):
        clocked.retry_many(name="queuety:undo", state=state)
    drain(clocked)

    standing = []
    for event in (event for event in world.log if event != "b"):
        if event.startswith("undo"):
            assert standing.pop() == event[-1], world.log
        else:
            assert event not in standing, world.log
            standing.append(event)
    assert (standing, clocked.scan("durable:")) == ([], {})
    assert world.log.count("b") <= 1


def test_an_undo_waits_for_a_worker_that_knows_the_job(clocked, database, monkeypatch):
    job_id = Saga(waits=True).dispatch()
    name = clocked.process_next().name
    clocked.cancel(job_id)
    with monkeypatch.context() as patch:
        patch.delitem(by_name, name)
        undo = clocked.process_next()
    assert (undo.state, undo.attempts) == ("pending", 0)
    assert "needs a worker that knows the job" in clocked.why(undo.id)
    database.now += 60
    assert clocked.process_next().result == {"undone": ["c", "a"]}


def test_a_step_whose_undo_a_deploy_removed_stays_stored(clocked):
    undos = {"a": take_back, "b": take_back}

    @job
    def order():
        for name in "ab":
            step(name, lambda: act(name), undo=undos.get(name))  # noqa: B023
        del undos["a"]
        raise Fail("no")

    job_id = order.dispatch()
    drain(clocked)
    assert undo_jobs(clocked)[0].result == {"undone": ["b"]}
    assert [s.state for s in steps_of(clocked, job_id)] == ["done", "undone"]
