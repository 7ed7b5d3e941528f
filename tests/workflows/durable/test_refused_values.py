"""A step whose value cannot be kept has still acted: it is undone, and is not run again."""

import asyncio
import enum

import pytest

from queuety_core import Fail, job
from queuety_durable import UnstoredValue, aio, idempotency_key, step, steps_of, wait_for
from support.scripted import drain, push


class Colour(enum.Enum):
    RED = "red"


class Receipt:
    id = "r1"


@pytest.mark.parametrize(
    "value", [Receipt(), "x" * 2**20, iter([1])], ids=["object", "big", "iter"]
)
def test_it_is_undone_in_its_turn_when_the_job_fails(app, value):
    log = []

    def order():
        step("book", lambda: log.append("book"), undo=lambda _: log.append("release"))
        step("pay", lambda: log.append("pay") or value, undo=lambda _: log.append("refund"))

    id = push(app, order, max_attempts=3)
    failed = app.process_next()
    assert (failed.state, failed.attempts, log) == ("failed", 1, ["book", "pay"])
    assert 'The step "pay" ran' in failed.error
    paid = steps_of(app, id)[1]
    assert (paid.state, paid.value, paid.owes_undo) == ("unstored", None, True)
    assert paid.reason in failed.error

    assert app.process_next().result == {"undone": ["pay", "book"]}
    assert log == ["book", "pay", "refund", "release"]


def test_so_it_is_if_writing_the_value_raises_an_error_of_the_jobs_own(clocked):
    def pay() -> "1 / 0":
        return Receipt()

    given = []
    id = push(clocked, lambda: step("pay", pay, undo=given.append), max_attempts=3)
    drain(clocked)
    assert ("ZeroDivisionError" in clocked.get(id).error, len(given)) == (True, 1)


def test_an_async_one_is_undone_with_the_steps_beside_it(clocked):
    given = []

    @job
    async def order():
        await asyncio.gather(
            aio.step("pay", Receipt, undo=given.append),
            aio.step("book", lambda: (1, 2), undo=given.append),
        )

    order.dispatch()
    drain(clocked)
    assert sorted(map(repr, given)) == ["(1, 2)", "<UnstoredValue>"]


def test_the_undo_can_find_the_effect_by_the_steps_key(clocked):
    charges = {}

    def refund(receipt):
        assert isinstance(receipt, UnstoredValue) and "Receipt" in receipt.why_unstored
        charges[receipt.idempotency_key] = "refunded"

    def pay():
        charges[idempotency_key()] = "charged"
        return Receipt()

    id = push(clocked, lambda: step("pay", pay, undo=refund))
    drain(clocked)
    clocked.retry(id)
    drain(clocked)
    assert list(charges.values()) == ["refunded", "refunded"]


@pytest.mark.parametrize(
    "use",
    [lambda r: r.id, lambda r: r["id"], lambda r: f"/refund/{r}", lambda r: r == 1, bool, list],
)
def test_an_undo_that_takes_the_stand_in_for_the_value_fails_and_stays_owed(clocked, use):
    id = push(clocked, lambda: step("pay", Receipt, undo=use))
    drain(clocked)

    [undo] = clocked.jobs(name="queuety:undo")
    assert (undo.state, undo.attempts) == ("failed", 1)
    assert "UnstoredValue" in undo.error and 'step "pay"' in undo.error
    assert steps_of(clocked, id)[0].owes_undo


def test_without_an_undo_no_retry_calls_it_again_until_it_is_renamed(clocked):
    calls, code = [], {"name": "pay", "value": Receipt()}
    id = push(clocked, lambda: step(code["name"], lambda: calls.append(1) or code["value"]))
    for _ in range(3):
        assert 'The step "pay" ran' in clocked.process_next().error
        clocked.retry(id)
    assert calls == [1]

    code.update(name="pay-2", value="r1")
    assert clocked.process_next().result == "r1"


def test_a_job_that_catches_the_refusal_takes_the_same_way_on_every_run(clocked):
    log = []

    def order():
        try:
            step("pay", lambda: log.append("pay") or Receipt(), undo=lambda _: log.append("refund"))
        except Fail:
            step("note", lambda: log.append("note"), undo=lambda _: log.append("strike"))
        wait_for("go")

    id = push(clocked, order)
    drain(clocked)
    assert log == ["pay", "note"]
    clocked.cancel(id)
    drain(clocked)
    assert log == ["pay", "note", "strike", "refund"]


def test_a_value_that_a_deploy_made_unreadable_fails_the_job_and_is_still_undone(clocked):
    def before() -> Colour:
        return Colour.RED

    def after() -> list[int]:
        return [1]

    code, given = [before], []

    def order():
        step("pay", code[0], undo=given.append)
        raise ConnectionError

    id = push(clocked, order, max_attempts=5)
    clocked.process_next()
    code[0] = after
    drain(clocked)

    assert 'the step "pay" returned cannot be read' in clocked.get(id).error
    assert (clocked.get(id).attempts, repr(given)) == (2, "[<UnstoredValue>]")
