"""The app's methods for asyncio. All of Queuety's own work happens on other threads."""

import asyncio
import contextvars
import functools
import inspect
import os
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Concatenate, Literal, ParamSpec, TypeAlias, TypeVar

from queuety_core.app.async_connections import lend
from queuety_core.app.queuety import Queuety
from queuety_core.base.arguments import Duration
from queuety_core.base.errors import InvalidArgument
from queuety_core.model.records import JobRecord
from queuety_core.model.rows import ENDED
from queuety_core.running.run import active_apps, current
from queuety_core.storage.job_actions import pauses, row_of
from queuety_core.storage.transaction import Transaction

P = ParamSpec("P")
R = TypeVar("R")

_Lane: TypeAlias = Literal["read", "write", "unbounded"]

# Writes may all be waiting for a lock that one of the caller's transactions holds. What that
# transaction needs in order to end must not queue behind them, nor may the loop's own executor.
_THREADS: dict[_Lane, int] = {"read": 8, "write": 16, "unbounded": sys.maxsize}


@functools.cache
def _executor(lane: _Lane, pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS[lane], f"queuety-aio-{lane}")


def _twin(
    method: Callable[Concatenate[Queuety, P], R], lane: _Lane
) -> Callable[Concatenate["AsyncQueuety", P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def twin(self: "AsyncQueuety", /, *args: P.args, **kwargs: P.kwargs) -> R:
        # Looked up by name, so that a subclass's or a mock's method is the one that runs.
        own: Callable[..., R] = getattr(self._app, method.__name__)
        return await self._run(lane, own, *args, **kwargs)

    return twin


class AsyncQueuety:
    """`app.aio`. Each method is the app's own, run where it cannot block the event loop."""

    def __init__(self, app: Queuety) -> None:
        self._app = app

    async def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a synchronous function that uses this app, such as a plugin's.

        An `AsyncSession` or `AsyncConnection` given as `connection=` reaches it in a form that
        the app's own methods take.
        """
        if inspect.iscoroutinefunction(function):
            raise InvalidArgument("call takes a plain function. Await an async one yourself.")
        return await self._run("write", function, *args, **kwargs)

    async def complete(self, connection: Any, result: Any = None) -> None:
        """End the running job inside the caller's transaction, as `current().complete` does."""
        await self.call(current().complete, connection=connection, result=result)

    async def wait(self, id: int, timeout: Duration | None = None) -> JobRecord:
        """Return a job once it has ended, or raise `TimeoutError`. Holds no thread meanwhile."""
        for pause in pauses(id, timeout):
            if (await self._run("read", lambda: row_of(self._app.driver, id))).status in ENDED:
                break
            await asyncio.sleep(pause)
        return await self.get(id)

    async def transact(
        self, work: Callable[[Transaction], R], *, connection: Any = None, exclusive: bool = False
    ) -> R:
        """Run the synchronous function `work` in a transaction, as `Queuety.transact` does."""
        if inspect.iscoroutinefunction(work):
            raise InvalidArgument("work must be a plain function, not an async one.")
        return await self.call(self._app.transact, work, connection=connection, exclusive=exclusive)

    push = _twin(Queuety.push, "write")
    push_many = _twin(Queuety.push_many, "write")
    process_next = _twin(Queuety.process_next, "unbounded")
    get = _twin(Queuety.get, "read")
    jobs = _twin(Queuety.jobs, "read")
    stats = _twin(Queuety.stats, "read")
    queues = _twin(Queuety.queues, "read")
    workers = _twin(Queuety.workers, "read")
    limits = _twin(Queuety.limits, "read")
    why = _twin(Queuety.why, "read")
    retry = _twin(Queuety.retry, "write")
    cancel = _twin(Queuety.cancel, "write")
    delete = _twin(Queuety.delete, "write")
    retry_many = _twin(Queuety.retry_many, "write")
    cancel_many = _twin(Queuety.cancel_many, "write")
    delete_many = _twin(Queuety.delete_many, "write")
    pause = _twin(Queuety.pause, "write")
    resume = _twin(Queuety.resume, "write")
    read = _twin(Queuety.read, "read")
    scan = _twin(Queuety.scan, "read")
    close = _twin(Queuety.close, "read")

    async def _run(
        self, lane: _Lane, function: Callable[..., R], /, *args: Any, **kwargs: Any
    ) -> R:
        context = contextvars.copy_context()
        context.run(active_apps.set, (*active_apps.get(), self._app))

        def start(lane: _Lane, **lent: Any) -> Future[R]:
            call = functools.partial(function, *args, **kwargs | lent)
            return _executor(lane, os.getpid()).submit(context.run, call)

        if (given := kwargs.get("connection")) is None:
            return await asyncio.wrap_future(start(lane))
        # The caller's own pool of connections bounds the number of these threads.
        return await lend(given, lambda connection: start("unbounded", connection=connection))
