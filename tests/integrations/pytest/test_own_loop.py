"""`drain_async` runs the jobs' coroutines on the test's loop, under either plugin for pytest."""

import asyncio
import threading

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from queuety import Batch, Dispatchable, Inject, InvalidState, Timeout, aio, current, job
from support.waiting import until

shared = {}
closed = []


@pytest.fixture(autouse=True)
def _afresh():
    shared.clear()


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def loop_id() -> int:
    return id(asyncio.get_running_loop())


class NoteLoop:
    async def handle(self, job, next):
        shared["middleware"] = await loop_id()
        await next(job)


class Blocking(Dispatchable):
    def middleware(self):
        return [NoteLoop()]

    def handle(self):
        return asyncio.run(asyncio.sleep(0, "off the loop"))


@job
async def leaf() -> int:
    return await loop_id()


@job
async def parent() -> list[int]:
    first = await aio.step("first", loop_id)
    await aio.sleep("a while", 3600)
    one = await aio.child("one", leaf.job())
    return [first, one, *await aio.child("two", Batch([leaf.job(), leaf.job()]))]


@job
async def ship():
    async with shared["session"]() as session, session.begin():
        await session.execute(sa.text("UPDATE orders SET shipped = 1"))
        await current().app.aio.complete(session, result="shipped")


@job
async def fails():
    raise shared["error"]


class Hangs(Dispatchable, max_attempts=1):
    seconds: float

    def middleware(self):
        return [Timeout(self.seconds)]

    async def handle(self):
        shared["started"].set()
        await shared["finish"].wait()


async def open_client():
    shared["opened"] = shared.get("opened", 0) + 1
    yield await loop_id()
    closed.append(await loop_id())


@job
def takes_both(
    each: int = Inject(loop_id), once: int = Inject(open_client, scope="process")
) -> list[int]:
    return [each, once]


async def use_providers(queuety):
    shared["loop"] = await loop_id()
    for _ in range(2):
        takes_both.dispatch()
        [done] = await queuety.drain_async(raise_errors=True)
        assert done.result == [shared["loop"]] * 2
    assert (shared["opened"], closed) == (1, [])


@pytest.fixture
def closes_its_client():
    """It comes before the other fixtures, and so looks after they have ended."""
    closed.clear()
    yield
    until(lambda: closed == [shared["loop"]])


@pytest.fixture
async def outlives_the_queue():
    yield


class OnTheTestsLoop:
    async def test_providers_are_opened_and_closed_on_it(self, closes_its_client, queuety):
        await use_providers(queuety)

    async def test_steps_children_flows_and_middleware_run_on_it(self, queuety):
        family, blocking = parent.dispatch(), Blocking().dispatch()
        await queuety.drain_async(raise_errors=True)
        assert queuety.app.get(family).state == "pending"
        await queuety.advance_async(3600, raise_errors=True)
        assert queuety.app.get(family).result == [await loop_id()] * 4
        assert shared["middleware"] == await loop_id()
        assert queuety.app.get(blocking).result == "off the loop"

    async def test_a_job_shares_the_tests_transaction_and_is_rolled_back(self, queuety):
        engine = create_async_engine("sqlite+aiosqlite://")
        async with engine.connect() as connection:
            shared["session"] = lambda: AsyncSession(connection)
            await connection.execute(sa.text("CREATE TABLE orders (shipped)"))
            await connection.execute(sa.text("INSERT INTO orders VALUES (0)"))
            await queuety.app.aio.push(ship.job(), connection=connection)
            [done] = await queuety.drain_async(raise_errors=True)
            assert done.result == "shipped"
            assert await connection.scalar(sa.text("SELECT shipped FROM orders")) == 1
            await connection.rollback()
            assert await connection.scalar(sa.text("SELECT count(*) FROM orders")) == 0
        await engine.dispose()
        queuety.assert_not_pushed()

    @pytest.mark.parametrize("error", [TimeoutError("mine"), pytest.fail.Exception("mine")])
    async def test_a_jobs_own_error_is_raised(self, queuety, error):
        shared["error"] = error
        fails.dispatch()
        with pytest.raises(type(error)) as raised:
            await queuety.drain_async(raise_errors=True)
        assert raised.value is error

    async def test_a_timeout_cancels_the_job_and_not_the_test(self, queuety):
        shared.update(started=asyncio.Event(), finish=asyncio.Event())
        Hangs(seconds=0.05).dispatch()
        [stopped] = await queuety.drain_async()
        assert "JobTimeout" in stopped.error

    async def test_a_cancelled_drain_starts_no_further_job(self, queuety):
        shared.update(started=asyncio.Event(), finish=asyncio.Event())
        first, second = Hangs(seconds=100).dispatch(), leaf.dispatch()
        draining = asyncio.create_task(queuety.drain_async())
        await shared["started"].wait()
        threads = [each for each in threading.enumerate() if each.name == "queuety-drain"]
        draining.cancel()
        await asyncio.wait([draining])
        shared["finish"].set()
        for thread in threads:
            await asyncio.to_thread(thread.join)
        assert [queuety.app.get(id).state for id in (first, second)] == ["done", "pending"]

    async def test_a_later_plain_drain_keeps_off_the_loop_that_it_blocks(self, queuety):
        await queuety.drain_async()
        leaf.dispatch()
        assert queuety.drain()[0].result != await loop_id()


@pytest.mark.asyncio
class TestWithPytestAsyncio(OnTheTestsLoop):
    pass


@pytest.mark.asyncio(loop_scope="module")
async def test_a_provider_is_closed_though_the_loop_serves_later_tests(closes_its_client, queuety):
    await use_providers(queuety)


@pytest.mark.anyio
class TestWithAnyio(OnTheTestsLoop):
    async def test_a_provider_is_closed_though_the_loop_outlives_the_queue(
        self, closes_its_client, outlives_the_queue, queuety
    ):
        await use_providers(queuety)


def test_a_loop_of_another_kind_is_told_what_to_do(queuety):
    with pytest.raises(InvalidState, match="anyio_backend"):
        queuety.drain_async().send(None)
