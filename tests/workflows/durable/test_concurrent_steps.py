import asyncio

import pytest

from queuety_core import Fail, job
from queuety_durable import idempotency_key, signal, steps_of
from queuety_durable.aio import sleep, step, wait_for
from support.clocked import drain


async def slowly(log, what):
    await asyncio.sleep(0.05)
    log.append(what)
    return what


async def gathered(*steps):
    return await asyncio.gather(*steps)


async def grouped(*steps):
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(one) for one in steps]
    return [task.result() for task in tasks]


def test_steps_run_side_by_side_each_with_its_own_key(app):
    @job
    async def order():
        everyone = asyncio.Barrier(3)

        async def meet():
            await everyone.wait()
            return idempotency_key()

        return await asyncio.gather(*(step(name, meet) for name in "abc"))

    order.dispatch()
    assert len(set(app.process_next().result)) == 3


@pytest.mark.parametrize("together", [gathered, grouped])
def test_a_wait_parks_the_job_only_after_the_steps_beside_it_are_stored(
    clocked, database, together
):
    log = []

    async def ask():
        await step("draft", lambda: slowly(log, "draft"))
        await step("send", lambda: slowly(log, "send"))

    @job(max_attempts=1)
    async def order():
        answer, *_ = await together(wait_for("answer"), ask())
        await sleep("cool-off", 60)
        return answer

    job_id = order.dispatch()
    assert (clocked.process_next().state, log) == ("pending", ["draft", "send"])
    signal(clocked, job_id, "answer", 42)
    assert clocked.process_next().state == "pending"
    database.now += 60
    assert (clocked.process_next().result, log) == (42, ["draft", "send"])


@pytest.mark.parametrize("together", [gathered, grouped])
def test_a_step_that_finishes_beside_a_failing_one_is_stored_and_undone(clocked, together):
    log = []

    async def refuse():
        raise Fail("no rooms")

    @job(max_attempts=1)
    async def trip():
        await together(
            step("hotel", refuse),
            step("flight", lambda: slowly(log, "flight"), undo=lambda _: slowly(log, "undo")),
        )

    job_id = trip.dispatch()
    drain(clocked)
    assert (log, steps_of(clocked, job_id)[0].state) == (["flight", "undo"], "undone")
    assert [record.state for record in clocked.jobs()] == ["done", "failed"]
