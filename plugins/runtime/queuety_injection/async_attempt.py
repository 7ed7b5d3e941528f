"""The call of an async job. Async providers run in its task, and others on a thread beside it."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from queuety_core import Stopper
from queuety_injection.attempt import Attempt, Work
from queuety_injection.blocking import adopt
from queuety_injection.providers import IN_CLEAN_UP, Provider


async def call_async(attempt: Attempt, work: Work) -> Any:
    with attempt.running(), contextlib.closing(_Thread()) as thread:
        async with contextlib.AsyncExitStack() as stack:
            for provider, arguments in attempt.to_open():
                with attempt.opening:
                    attempt.values[provider] = await (
                        _open_for_process(attempt, thread, provider, arguments)
                        if provider.scope == "process"
                        else _enter(stack, thread, provider, arguments)
                    )
            with work(attempt.given()) as call:
                result = await call()
            attempt.finish()
            return result


class _Thread:
    """One thread for the attempt, since a clean-up may need the thread of its set-up."""

    _pool: ThreadPoolExecutor | None = None

    async def call(
        self, context: contextvars.Context, *call: Any, outlasts_a_stop: bool = False
    ) -> Any:
        self._pool = self._pool or ThreadPoolExecutor(1, "queuety-provider")
        ended = asyncio.wrap_future(self._pool.submit(context.run, _ending_of, *call))
        try:
            value, error = await asyncio.shield(ended)
        except asyncio.CancelledError:
            if not outlasts_a_stop:
                await ended
            raise
        if error:
            raise error
        return value

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False)


async def _open_for_process(
    attempt: Attempt, thread: _Thread, provider: Provider, arguments: Mapping[str, Any]
) -> Any:
    def open() -> Any:  # Other jobs wait for the value, so this job's stop leaves it to go on.
        return attempt.process.open(provider, arguments, Stopper())

    return await thread.call(contextvars.copy_context(), open, outlasts_a_stop=True)


async def _enter(
    stack: contextlib.AsyncExitStack,
    thread: _Thread,
    provider: Provider,
    arguments: Mapping[str, Any],
) -> Any:
    context = contextvars.copy_context()

    async def leave(*exception: Any) -> None:  # It returns nothing, so it hides no failure.
        with provider.named(IN_CLEAN_UP):
            if hasattr(manager, "__enter__"):
                await thread.call(context, manager.__exit__, *exception)
            else:
                await manager.__aexit__(*exception)

    with provider.named():
        if provider.is_async:
            manager = provider.manager(arguments)
        else:
            manager = await thread.call(context, provider.manager, arguments)
        if not hasattr(manager, "__enter__"):
            value = await manager.__aenter__()
            stack.push_async_exit(leave)
            return value
        if isinstance(manager, contextlib.nullcontext):
            value = manager.enter_result
        else:
            stack.push_async_exit(leave)  # First, since a stop does not halt the thread.
            value = await thread.call(context, manager.__enter__)
        adopt(context)
        return value


def _ending_of(function: Callable[..., Any], *arguments: Any) -> tuple[Any, BaseException | None]:
    """A future would replace some exceptions with others."""
    try:
        return function(*arguments), None
    except BaseException as error:
        return None, error
