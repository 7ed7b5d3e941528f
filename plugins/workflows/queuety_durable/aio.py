"""Steps, sleeps, waits and children for an async job. Each is awaited, and none blocks the loop."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from queuety_core import Defer, Duration, NewJob, Wait
from queuety_durable.async_calls import call, on_thread, run_undos, write_despite_cancel
from queuety_durable.current_journal import check_functions, journal_for
from queuety_durable.errors import Stop
from queuety_durable.journal import Journal
from queuety_durable.replay import Replay, UndoFunction

if TYPE_CHECKING:
    from queuety_flows import Flow
    from queuety_stubs.jobs import Returning

T = TypeVar("T")

__all__ = ["child", "sleep", "step", "wait_for"]


@overload
async def step(
    name: str, function: Callable[[], Awaitable[T]], *, undo: UndoFunction | None = None
) -> T: ...
@overload
async def step(name: str, function: Callable[[], T], *, undo: UndoFunction | None = None) -> T: ...
async def step(
    name: str, function: Callable[[], object], *, undo: UndoFunction | None = None
) -> Any:
    """As `queuety_durable.step`. What `function` or `undo` returns is awaited if it can be."""
    journal = journal_for("step", name)
    if inspect.iscoroutine(function):
        function.close()
    check_functions(name, function, undo)
    if isinstance(journal, Replay):
        journal.reach(name, function, undo)
        if journal.has_found_all:
            # A task of its own, which a task group cannot cancel when a sibling step raises.
            journal.undo_task = asyncio.create_task(run_undos(journal))
            await asyncio.shield(journal.undo_task)
            raise Stop
        return journal.value_of(name, function)
    async with _after_concurrent_steps(journal), _in_flight(journal):
        if not journal.is_ready:
            await on_thread(journal.make_ready)
        if journal.has_step(name):
            return journal.value_of(name, function)
        try:
            with journal.performing(name):
                value = await call(function)
        except (Exception, Defer, Wait):
            await on_thread(journal.note_tried, name)
            raise
        owes_undo = undo is not None
        return await write_despite_cancel(lambda: journal.store(name, value, function, owes_undo))


async def sleep(name: str, seconds: Duration) -> None:
    """As `queuety_durable.sleep`."""
    journal = journal_for("sleep", name)
    if isinstance(journal, Journal):
        with journal.pausing():
            async with _after_concurrent_steps(journal):
                await on_thread(journal.sleep, name, seconds)


async def wait_for(name: str, timeout: Duration | None = None) -> Any:
    """As `queuety_durable.wait_for`."""
    journal = journal_for("signal", name)
    if isinstance(journal, Replay):
        return journal.wait_for(name)
    with journal.pausing():
        async with _after_concurrent_steps(journal):
            return await on_thread(journal.wait_for, name, timeout)


@overload
async def child(
    name: str, job_or_flow: "Returning[Awaitable[T]]", *, timeout: Duration | None = None
) -> T: ...
@overload
async def child(
    name: str, job_or_flow: "Returning[T]", *, timeout: Duration | None = None
) -> T: ...
@overload
async def child(
    name: str,
    job_or_flow: "Flow | NewJob | str | Callable[..., Any]",
    *,
    timeout: Duration | None = None,
) -> Any: ...
async def child(name: str, job_or_flow: object, *, timeout: Duration | None = None) -> Any:
    """As `queuety_durable.child`. Children that are awaited side by side are all pushed."""
    journal = journal_for("child", name)
    if isinstance(journal, Replay):
        return journal.child(name)
    with journal.pausing():
        async with _after_concurrent_steps(journal), _in_flight(journal):
            return await write_despite_cancel(lambda: journal.child(name, job_or_flow, timeout))


@contextlib.asynccontextmanager
async def _in_flight(journal: Journal) -> AsyncIterator[None]:
    finished = asyncio.get_running_loop().create_future()
    journal.steps_in_flight.add(finished)
    try:
        yield
    finally:
        journal.steps_in_flight.remove(finished)
        finished.set_result(None)


@contextlib.asynccontextmanager
async def _after_concurrent_steps(journal: Journal) -> AsyncIterator[None]:
    """Hold back what would end the run until the steps that run beside this one are stored."""
    try:
        yield
    except (asyncio.CancelledError, GeneratorExit):
        raise
    except BaseException:
        while journal.steps_in_flight:
            await asyncio.wait(set(journal.steps_in_flight))
        raise
