import asyncio
import contextlib
import time
import uuid
from datetime import date
from decimal import Decimal

import pytest

from queuety_core import InvalidState, JobNotFound, current, job
from queuety_durable import aio, idempotency_key, is_replaying, sleep, step, steps_of, wait_for
from support.clocked import ClockedDatabase, drain
from support.scripted import scripted


def test_a_stored_step_does_not_run_again_and_gives_every_run_the_same_value(app):
    calls, seen = [], []

    def charge():
        calls.append("charge")
        return {"amount": Decimal("1.50"), "on": date(2030, 1, 2), "pair": (1, 2)}

    @job(backoff=0)
    def order():
        seen.append(step("charge", charge))
        seen.append(step("nothing", lambda: calls.append("nothing")))
        if current().attempt < 3:
            raise ValueError("not yet")

    job_id = order.dispatch()
    drain(app)

    assert (app.get(job_id).state, calls) == ("done", ["charge", "nothing"])
    assert seen == [{"amount": Decimal("1.50"), "on": date(2030, 1, 2), "pair": (1, 2)}, None] * 3
    assert [(s.name, s.state) for s in steps_of(app, job_id)] == [
        ("charge", "done"),
        ("nothing", "done"),
    ]


def test_jobs_do_not_share_steps_even_when_one_id_starts_with_the_other(clocked):
    @job
    def own_id():
        return step("1:step:id", lambda: current().id)

    ids = [own_id.dispatch() for _ in range(12)]
    drain(clocked)
    clocked.delete(ids[0])

    assert [clocked.get(job_id).result for job_id in ids[1:]] == ids[1:]
    assert [[s.value for s in steps_of(clocked, i)] for i in ids[1:]] == [[i] for i in ids[1:]]


def test_a_step_that_raised_may_be_tried_again_in_the_same_run(clocked):
    answers = iter([0, 0, 2])

    @job
    def stubborn():
        for _ in range(3):
            try:
                return step("divide", lambda: 10 // next(answers))
            except ZeroDivisionError:
                continue
        return None

    stubborn.dispatch()
    assert clocked.process_next().result == 5


def test_an_idempotency_key_is_stable_across_attempts_and_shared_by_nothing_else():
    keys = {}

    def flaky(name):
        keys.setdefault((current().app, current().id, name), []).append(idempotency_key())
        if len(keys[current().app, current().id, name]) == 1:
            raise ConnectionError

    @job(backoff=0)
    def order():
        step("a", lambda: flaky("a"))
        step("b", lambda: flaky("b"))

    for app in (ClockedDatabase().open(), ClockedDatabase().open()):
        app.push_many([order.job(), order.job()])
        drain(app)

    assert [len(tries) for tries in keys.values()] == [2] * 8
    assert all(first == second for first, second in keys.values())
    assert len({uuid.UUID(first) for first, _ in keys.values()}) == 8


def test_a_job_that_runs_another_inside_a_step_leaves_it_its_own_steps(clocked):
    @job
    def inner():
        return step("same", lambda: "inner")

    @job(priority=1)
    def outer():
        return step("same", lambda: clocked.process_next().result + " and outer")

    inner.dispatch()
    outer.dispatch()
    assert clocked.process_next().result == "inner and outer"


def test_the_synchronous_step_works_under_an_event_loop_too(clocked):
    @job
    def plain():
        return step("a", lambda: 1)

    @job
    async def on_the_loop():
        return step("a", lambda: 2)

    async def caller():
        return [clocked.process_next().result for _ in range(2)]

    clocked.push_many([plain.job(), on_the_loop.job()])
    assert asyncio.run(caller()) == [1, 2]


def test_a_run_that_lost_its_claim_stores_nothing(clocked, database):
    runs = []

    def slow():
        runs.append(len(runs))
        if len(runs) == 1:
            database.now += 3600
            clocked.process_next()
            return "stale"
        return "fresh"

    @job
    def order():
        return step("slow", slow)

    job_id = order.dispatch()
    clocked.process_next()

    assert (clocked.get(job_id).result, steps_of(clocked, job_id)[0].value) == ("fresh", "fresh")


async def _coroutine(*_):
    return 1


MISTAKES = {
    'step name "a" is used twice': lambda: [step("a", int) for _ in range(2)],
    'sleep name "a" is used twice': lambda: [sleep("a", 0) for _ in range(2)],
    'step "a" ran, but what it returned cannot be stored': lambda: step("a", object),
    "max_payload_bytes is 1,048,576": lambda: step("a", lambda: "x" * 2**20),
    "given a dict in place of a function": lambda: step("a", {"id": 1}),
    "given a coroutine in place of a function": lambda: aio.step("a", _coroutine()),
    'undo of "a" must be a function': lambda: step("a", int, undo="refund"),
    'inside the step "a"': lambda: step("a", lambda: wait_for("b")),
    'step "a" is async. Import step': lambda: step("a", _coroutine),
    'undo of "a" is async. Import step': lambda: step("a", int, undo=_coroutine),
}


@job(backoff=0)
def mistaken(message: str):
    return MISTAKES[message]()


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_in_the_code_fails_the_job_at_once_and_is_named(clocked, message):
    job_id = mistaken.dispatch(message)
    drain(clocked)

    record = clocked.get(job_id)
    assert (record.state, record.attempts) == ("failed", 1)
    assert message in record.error


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: step("", int), "A step's name must be a non-empty string"),
        (lambda: step("x" * 256, int), "the limit is 255"),
        (lambda: wait_for("a\0b"), "A signal's name must not hold control characters"),
        (lambda: sleep("a", -1), "seconds must be zero or more"),
        (lambda: wait_for("a", timeout="1h"), "timeout must be seconds or a timedelta"),
        (idempotency_key, "only inside a step's function"),
    ],
)
def test_a_bad_argument_is_named(clocked, call, message):
    @job
    def order():
        call()

    order.dispatch()
    assert message in clocked.process_next().error


def test_steps_outside_a_job_say_where_they_work():
    with pytest.raises(InvalidState, match="only inside a running job"):
        step("a", int)


def test_steps_refuse_to_run_without_the_hooks_that_undo_them(database):
    @job
    def order():
        step("a", pytest.fail)

    app = database.open(disable_plugins=["durable"])
    app.push(order.job())
    assert "Take it out of disable_plugins" in app.process_next().error


def test_the_steps_of_a_missing_job_are_an_error(clocked):
    with pytest.raises(JobNotFound):
        steps_of(clocked, 7)


def test_a_job_that_swallows_its_timeout_starts_no_further_step(clocked):
    calls = []

    @job
    def order():
        with current().deadline(0.01):
            with contextlib.suppress(BaseException):
                time.sleep(30)
            step("late", lambda: calls.append("late"))

    order.dispatch()
    assert (clocked.process_next().error.split(":")[0], calls) == ("JobTimeout", [])


def test_a_run_knows_when_it_is_repeating_what_an_earlier_run_has_passed(app):
    seen, calls = [], []

    def flaky():
        calls.append(is_replaying())
        if len(calls) == 1:
            raise ValueError

    def body():
        seen.append([is_replaying()])
        step("first", lambda: None)
        seen[-1].append(is_replaying())
        step("second", flaky)
        seen[-1].append(is_replaying())

    app.push(scripted(body, []), max_attempts=2)
    app.process_next()

    assert app.process_next().state == "done"
    assert seen == [[False, False], [True, True, False]]
    assert calls == [False, False]
