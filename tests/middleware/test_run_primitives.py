"""What `current()` promises to a job that uses threads, tasks and transactions of its own."""

import asyncio
import contextlib
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import DatabaseUnavailable, Limit, Locked, Queuety, current, hookimpl
from queuety_memory import MemoryDriver
from support.scripted import holding, nothing, push, run
from support.waiting import until


@pytest.fixture
def app():
    with Queuety("memory://") as app:
        yield app


def held(app):
    return sorted(limit.key for limit in app.limits() if limit.used)


class Holding:
    def __init__(self, key):
        self.limit = Limit(key, key)

    def handle(self, job, next):
        with current().hold(self.limit):
            return next(job)


def test_a_hold_takes_a_slot_after_two_tasks_left_theirs_out_of_order(app):
    async def body():
        inside, may_leave = asyncio.Event(), asyncio.Event()

        async def first():
            with current().hold(Limit("a", "a")):
                await inside.wait()
            may_leave.set()

        async def second():
            with current().hold(Limit("b", "b")):
                inside.set()
                await may_leave.wait()

        await asyncio.gather(first(), second())
        with current().hold(Limit("a", "a")):
            return held(app)

    assert run(app, body).result == ["a"]


def test_a_task_cannot_enter_a_lock_that_another_task_of_its_job_holds(app):
    async def body():
        async def enter():
            with current().hold(Limit("a", "the lock a")):
                await asyncio.sleep(0)

        return [repr(e) for e in await asyncio.gather(enter(), enter(), return_exceptions=True)]

    first, second = run(app, body).result

    assert first == "None"
    assert second.startswith(f"{Locked.__name__}('Another task or thread of this job holds")


def test_the_threads_of_a_job_take_turns_at_a_lock(app):
    inside = threading.Lock()

    def enter():
        with current().hold(Limit("a", "a")):
            assert inside.acquire(blocking=False)
            found = held(app)
            inside.release()
            return found

    def body():
        with ThreadPoolExecutor(4) as pool:
            calls = [pool.submit(contextvars.copy_context().run, enter) for _ in range(20)]
        return [call.result() for call in calls]

    assert run(app, body).result == [["a"]] * 20


def test_a_slot_is_kept_until_a_task_that_was_started_inside_it_has_left(app):
    async def body():
        async def outlive():
            with current().hold(Limit("a", "a")):
                await asyncio.sleep(0)
                return held(app)

        with current().hold(Limit("a", "a")):
            task = asyncio.create_task(outlive())
            await asyncio.sleep(0)
        return await task, held(app)

    assert run(app, body).result == [["a"], []]


def test_spending_inside_handle_takes_a_slot_each_time_and_blocks_when_there_is_none(app):
    calls = []

    def body():
        for number in range(3):
            current().spend(Limit("api", "the API", 2, lapse=3600, when_blocked="fail"))
            calls.append(number)

    assert run(app, body).error == "Locked: Blocked by the API."
    assert calls == [0, 1]


@pytest.mark.parametrize(("looks", "state"), [(False, "done"), (True, "cancelled")])
def test_a_cancelled_job_is_done_if_it_ran_to_its_end_untold(app, looks, state):
    def body():
        app.cancel(current().id)
        until(lambda: current().stopper.interrupted)
        return looks and current().cancelled

    job = push(app, body, Holding("a"))
    with ThreadPoolExecutor() as pool:  # Off the main thread, no signal can reach the job.
        pool.submit(app.process_next).result()

    assert app.get(job).state == state


@pytest.mark.parametrize("commits", [True, False])
def test_a_transaction_is_applied_once_when_its_commit_gets_no_reply(commits):
    class Flaky(MemoryDriver):
        faults = 0

        @contextlib.contextmanager
        def transaction(self, **options):
            fails = self.faults and not self._depth
            self.faults -= bool(fails)
            with super().transaction(**options) as store:
                yield store
                if fails and not commits:
                    raise DatabaseUnavailable("The connection was lost.")
            if fails:
                raise DatabaseUnavailable("The connection was lost.")

        @hookimpl
        def queuety_drivers(self):
            return {"flaky": lambda url, settings: self}

    def increment(tx):
        tx.set("count", count := tx.get("count", 0) + 1)
        return count

    def body():
        driver.faults = 2
        return current().transact(increment), current().transact(increment)

    with Queuety("flaky://", plugins=[driver := Flaky()]) as app:
        assert run(app, body).result == [1, 2]
        assert app.read("count") == 2


def test_the_limits_that_block_jobs_are_listed_first(app):
    with holding(app, *map(Holding, "abz")):
        run(app, nothing, Holding("z"))

        assert [(limit.key, limit.waiting) for limit in app.limits(2)] == [("z", 1), ("a", 0)]


def test_an_error_in_a_hook_names_its_plugin():
    class Audit:
        @hookimpl
        def queuety_jobs_ended(self):
            raise KeyError

    with Queuety("memory://", plugins=[Audit()]) as app, pytest.raises(KeyError) as caught:
        app.cancel(app.push("job"))

    assert caught.value.__notes__ == ['The plugin "Audit" raised this in queuety_jobs_ended.']
