"""The single pushes of coroutines, which share a thread and a commit."""

import asyncio
import contextvars
import functools
from collections.abc import Awaitable, Callable
from typing import Any

import queuety_core
from queuety_commits import GroupCommit, size_in_group
from queuety_core import NewJob, Queuety

_OWN_PUSH = Queuety.push


class _Push:
    """One call. It is prepared on the group's thread, in its caller's context."""

    job: NewJob | None = None
    error: BaseException | None = None

    def __init__(self, job: Any, payload: Any, options: dict[str, Any]) -> None:
        self.args, self.options = (job, payload), options
        self.context = contextvars.copy_context()


class Pushes:
    """`on_thread(function, *args, **kwargs)` makes a call that can share nothing."""

    def __init__(self, app: Queuety, on_thread: Callable[..., Awaitable[Any]]) -> None:
        self._app, self._on_thread = app, on_thread
        self._group = GroupCommit[_Push, int](self._insert, self._size_of)
        self._loners: set[tuple[object, ...]] = set()
        """The kinds of push that could join no group. They are spared the way through one."""

    async def push(self, job: Any, payload: Any, options: dict[str, Any]) -> Any:
        app = self._app
        is_replaced = getattr(app.push, "__func__", None) is not _OWN_PUSH  # As by a mock.
        if is_replaced or (self._loners and _kind_of(job, options) in self._loners):
            return await self._on_thread(app.push, job, payload, **options)
        push = _Push(job, payload, options)
        if (id := await self._group.run_async(push, asyncio.get_running_loop())) is not None:
            return self._as_id(id)
        if push.error:
            raise push.error
        if push.job is None:
            return await self._on_thread(app.push, job, payload, **options)
        if size_in_group(push.job) is None:
            self._loners.add(_kind_of(job, options))
        return self._as_id((await self._on_thread(app.insert, [push.job]))[0])

    def _size_of(self, push: _Push) -> int | None:
        try:
            return push.context.run(self._prepare, push)
        except BaseException as error:
            push.error = error
            return None

    def _prepare(self, push: _Push) -> int | None:
        self._app.__enter__()  # The context is thrown away, so nothing need be undone.
        push.job = self._app.prepare(*push.args, **push.options)
        is_in_transaction = self._find_ambient and self._find_ambient()
        return None if is_in_transaction else size_in_group(push.job)

    def _insert(self, pushes: list[_Push]) -> list[int]:
        jobs = [push.job for push in pushes if push.job]
        # A tracer of statements then shows a lone push under its caller.
        return pushes[0].context.run(self._app.driver.insert, jobs)

    @functools.cached_property
    def _find_ambient(self) -> Any:
        return self._app.plugins.hook.queuety_ambient_transaction(app=self._app)

    @functools.cached_property
    def _as_id(self) -> Any:
        ids: Any = queuety_core.JobId
        return ids.class_for(self._app)


def _kind_of(job: Any, options: dict[str, Any]) -> tuple[object, ...]:
    return job if isinstance(job, str) else getattr(job, "__qualname__", type(job)), *options
