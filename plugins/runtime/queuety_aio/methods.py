"""The app's methods for asyncio. All of Queuety's own work happens on other threads."""

import asyncio
import contextvars
import functools
import inspect
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    TypeAlias,
    TypeVar,
    Unpack,
    overload,
)

from queuety_aio.pushes import Pushes
from queuety_calls import until_job_ended
from queuety_core import (
    Duration,
    InvalidArgument,
    JobRecord,
    Queuety,
    Transaction,
    current,
)

if TYPE_CHECKING:
    from queuety_core import JobId
    from queuety_stubs.jobs import Pushing, Returning

P = ParamSpec("P")
R = TypeVar("R")

_Pool: TypeAlias = Literal["read", "write", "unbounded"]

# With one pool of threads, writes that wait for a caller's open transaction could fill it, and
# the call that would end that transaction would wait for ever. So there are three pools.
_THREADS: dict[_Pool, int] = {"read": 8, "write": 16, "unbounded": sys.maxsize}


@functools.cache
def _executor(pool: _Pool, pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS[pool], f"queuety-aio-{pool}")


def _async_version(
    method: Callable[Concatenate[Queuety, P], R], pool: _Pool
) -> Callable[Concatenate["AsyncQueuety", P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def async_method(self: "AsyncQueuety", /, *args: P.args, **kwargs: P.kwargs) -> R:
        # Looked up by name, so that a subclass's or a mock's method is the one that runs.
        own: Callable[..., R] = getattr(self._app, method.__name__)
        return await self._run(pool, own, *args, **kwargs)

    return async_method


def _check_work(work: Callable[..., object]) -> None:
    if inspect.iscoroutinefunction(work):
        raise InvalidArgument("work must be a plain function, not an async one.")


class AsyncQueuety:
    """`app.aio`. Each method is the app's own, run where it cannot block the event loop."""

    def __init__(self, app: Queuety) -> None:
        self._app = app
        self._pushes = Pushes(app, functools.partial(self._run, "write"))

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

    @overload
    async def push(
        self, job: "Returning[Awaitable[R]]", **options: "Unpack[Pushing]"
    ) -> "JobId[R]": ...
    @overload
    async def push(self, job: "Returning[R]", **options: "Unpack[Pushing]") -> "JobId[R]": ...
    @overload
    async def push(
        self, job: Any, payload: Mapping[str, Any] | None = None, **options: "Unpack[Pushing]"
    ) -> "JobId[Any]": ...
    async def push(
        self, job: Any, payload: Any = None, *, connection: Any = None, **options: Any
    ) -> Any:
        """Store a job, and return its id, as `Queuety.push` does."""
        if connection is None:
            return await self._pushes.push(job, payload, options)
        return await self._run(
            "write", self._app.push, job, payload, connection=connection, **options
        )

    @overload
    async def result(self, id: "JobId[R]", timeout: Duration | None = None) -> R: ...
    @overload
    async def result(self, id: int, timeout: Duration | None = None) -> Any: ...
    async def result(self, id: int, timeout: Duration | None = None) -> Any:
        """Return what a job returned, as `Queuety.result` does. Holds no thread meanwhile."""
        return await self._poll(self._app.result, id, timeout)

    async def wait(self, id: int, timeout: Duration | None = None) -> JobRecord:
        """Return a job once it has ended, or raise `TimeoutError`. Holds no thread meanwhile."""
        return await self._poll(self._app.wait, id, timeout)

    async def _poll(self, wait: Callable[[int, float], R], id: int, timeout: Duration | None) -> R:
        look = functools.partial(self._run, "read", wait, id, 0)
        return await until_job_ended(self._app, id, timeout, look)

    async def transact(
        self,
        work: Callable[[Transaction], R],
        *,
        connection: Any = None,
        exclusive: bool = False,
        detached: bool = False,
    ) -> R:
        """Run the synchronous function `work` in a transaction, as `Queuety.transact` does."""
        _check_work(work)
        return await self.call(
            self._app.transact, work, connection=connection, exclusive=exclusive, detached=detached
        )

    async def transact_or_defer(
        self, work: Callable[[Transaction], R], *, connection: Any = None
    ) -> R | None:
        """Run the synchronous function `work` as `Queuety.transact_or_defer` does."""
        _check_work(work)
        return await self.call(self._app.transact_or_defer, work, connection=connection)

    push_many = _async_version(Queuety.push_many, "write")
    insert = _async_version(Queuety.insert, "write")
    process_next = _async_version(Queuety.process_next, "unbounded")
    get = _async_version(Queuety.get, "read")
    jobs = _async_version(Queuety.jobs, "read")
    stats = _async_version(Queuety.stats, "read")
    queues = _async_version(Queuety.queues, "read")
    workers = _async_version(Queuety.workers, "read")
    limits = _async_version(Queuety.limits, "read")
    groups = _async_version(Queuety.groups, "read")
    why = _async_version(Queuety.why, "read")
    retry = _async_version(Queuety.retry, "write")
    run_now = _async_version(Queuety.run_now, "write")
    cancel = _async_version(Queuety.cancel, "write")
    delete = _async_version(Queuety.delete, "write")
    retry_many = _async_version(Queuety.retry_many, "write")
    cancel_many = _async_version(Queuety.cancel_many, "write")
    delete_many = _async_version(Queuety.delete_many, "write")
    pause = _async_version(Queuety.pause, "write")
    resume = _async_version(Queuety.resume, "write")
    read = _async_version(Queuety.read, "read")
    read_many = _async_version(Queuety.read_many, "read")
    scan = _async_version(Queuety.scan, "read")
    now = _async_version(Queuety.now, "read")
    select = _async_version(Queuety.select, "read")
    records = _async_version(Queuety.records, "read")
    count = _async_version(Queuety.count, "read")
    transact_with = _async_version(Queuety.transact_with, "write")
    close = _async_version(Queuety.close, "read")

    async def _run(
        self, pool: _Pool, function: Callable[..., R], /, *args: Any, **kwargs: Any
    ) -> R:
        context = contextvars.copy_context()
        context.run(self._app.__enter__)  # The copy is thrown away, so nothing need be undone.

        def start(pool: _Pool, **lent: Any) -> Future[R]:
            call = functools.partial(function, *args, **kwargs | lent)
            return _executor(pool, os.getpid()).submit(context.run, call)

        if (given := kwargs.get("connection")) is None:
            return await asyncio.wrap_future(start(pool))

        def start_with(connection: Any) -> Future[R]:
            # The caller's own pool of connections bounds the number of these threads.
            return start("unbounded", connection=connection)

        known = self._app.plugins.hook.queuety_connection(connection=given)
        lent = known and known.lend(start_with)
        value: R = await (lent or asyncio.wrap_future(start_with(given)))
        return value
