"""Steps, sleeps and waits for an async job. Each is awaited, and none blocks the event loop."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Callable
from typing import Any

from queuety_core import Duration
from queuety_durable.async_calls import call, unwind, written
from queuety_durable.current_journal import check_functions, journal_at
from queuety_durable.errors import Stop
from queuety_durable.journal import Journal
from queuety_durable.replay import Replay, UndoFunction

__all__ = ["sleep", "step", "wait_for"]


async def step(
    name: str, function: Callable[[], object], *, undo: UndoFunction | None = None
) -> Any:
    """As `queuety_durable.step`. What `function` or `undo` returns is awaited if it can be."""
    journal = journal_at("step", name)
    if inspect.iscoroutine(function):
        function.close()
    check_functions(name, function, undo)
    if isinstance(journal, Replay):
        value = journal.step(name, undo)
        if journal.has_found_all:
            # A task of its own, which a task group cannot cancel when a sibling step raises.
            journal.unwinding = asyncio.create_task(unwind(journal))
            await asyncio.shield(journal.unwinding)
            raise Stop
        return value
    async with _leaving_last(journal), _in_flight(journal):
        if not journal.is_open:
            await asyncio.to_thread(journal.open)
        if journal.has_step(name):
            return journal.value_of(name)
        with journal.performing(name):
            value = await call(function)
        return await written(lambda: journal.store(name, value, undo is not None))


async def sleep(name: str, seconds: Duration) -> None:
    """As `queuety_durable.sleep`."""
    journal = journal_at("sleep", name)
    if isinstance(journal, Journal):
        with journal.pausing():
            async with _leaving_last(journal):
                await asyncio.to_thread(journal.sleep, name, seconds)


async def wait_for(name: str, timeout: Duration | None = None) -> Any:
    """As `queuety_durable.wait_for`."""
    journal = journal_at("signal", name)
    if isinstance(journal, Replay):
        return journal.wait_for(name)
    with journal.pausing():
        async with _leaving_last(journal):
            return await asyncio.to_thread(journal.wait_for, name, timeout)


@contextlib.asynccontextmanager
async def _in_flight(journal: Journal) -> AsyncIterator[None]:
    landed = asyncio.get_running_loop().create_future()
    journal.steps_in_flight.add(landed)
    try:
        yield
    finally:
        journal.steps_in_flight.remove(landed)
        landed.set_result(None)


@contextlib.asynccontextmanager
async def _leaving_last(journal: Journal) -> AsyncIterator[None]:
    """Hold back what would end the run until the steps that run beside this one are stored."""
    try:
        yield
    except (asyncio.CancelledError, GeneratorExit):
        raise
    except BaseException:
        while journal.steps_in_flight:
            await asyncio.wait(set(journal.steps_in_flight))
        raise
