import asyncio
import inspect
import threading

import pytest

from queuety_core import (
    AsyncQueuety,
    Dispatchable,
    InvalidArgument,
    InvalidState,
    JobNotFound,
    Queuety,
    hookimpl,
)
from queuety_memory import MemoryDriver

NEEDS_NO_DATABASE = {"build", "import_jobs", "job_names", "job_type", "prepare", "set_default"}
NEEDS_NO_DATABASE |= {"check", "decode", "encode", "is_kept", "part", "preparer", "warnings"}


class Double(Dispatchable):
    n: int

    async def handle(self):
        return self.n * 2


class WatchedDriver(MemoryDriver):
    def __getattribute__(self, name):
        self_threads = object.__getattribute__(self, "__dict__").setdefault("threads", set())
        if name != "threads":
            self_threads.add(threading.current_thread())
        return super().__getattribute__(name)


class Watching:
    @hookimpl
    def queuety_drivers(self):
        return {"watched": lambda url, settings: WatchedDriver()}


def test_each_method_that_uses_the_database_has_a_twin_with_its_parameters():
    for name, method in inspect.getmembers(Queuety, inspect.isfunction):
        if not name.startswith("_") and name not in NEEDS_NO_DATABASE:
            twin = getattr(AsyncQueuety, name)
            assert inspect.iscoroutinefunction(twin), name
            assert [*inspect.signature(twin).parameters] == [*inspect.signature(method).parameters]


def test_a_jobs_whole_life_never_uses_the_driver_on_the_loop():
    app = Queuety("watched://", plugins=[Watching()])

    async def main(aio):
        first, second = await aio.push_many([Double(n=1), Double(n=2)])
        ended = asyncio.create_task(aio.wait(first, timeout=30))
        await aio.pause("default")
        assert "paused" in await aio.why(first)
        await aio.resume("default")
        await aio.cancel(second)
        await aio.retry(second)
        await aio.process_next()
        assert (await ended).result == 2
        await aio.delete(second)
        assert [job.id for job in await aio.jobs()] == [first]
        await aio.close()

    asyncio.run(main(app.aio))
    assert app.driver.threads and threading.current_thread() not in app.driver.threads


def test_hundreds_of_waits_hold_no_threads():
    app = Queuety("memory://")
    job = app.push(Double(n=4))

    async def main():
        waits = asyncio.gather(*(app.aio.wait(job, timeout=60) for _ in range(100)))
        await asyncio.sleep(0)
        assert (await app.aio.stats()).pending == 1  # It would queue behind waits that held them.
        await app.aio.process_next()
        return {ended.result for ended in await waits}

    assert asyncio.run(main()) == {8}


def test_errors_are_the_apps_own():
    async def work(tx): ...

    async def main(aio):
        with pytest.raises(JobNotFound):
            await aio.get(7)
        with pytest.raises(TimeoutError, match="did not end"):
            await aio.wait(await aio.push(Double(n=1)), timeout=0.01)
        with pytest.raises(InvalidState, match="inside a running job"):
            await aio.complete(object())
        for method in (aio.transact, aio.call):
            with pytest.raises(InvalidArgument, match="plain function"):
                await method(work)

    asyncio.run(main(Queuety("memory://").aio))
