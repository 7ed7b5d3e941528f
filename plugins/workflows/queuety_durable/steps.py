"""Steps, sleeps, waits and children for a synchronous job."""

import inspect
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from queuety_core import Defer, Duration, Fail, NewJob, Wait
from queuety_durable.current_journal import check_functions, journal_for
from queuety_durable.errors import Stop
from queuety_durable.journal import Journal
from queuety_durable.replay import Replay, UndoFunction

if TYPE_CHECKING:
    from queuety_flows import Flow
    from queuety_stubs.jobs import Returning

T = TypeVar("T")

_USE_AIO = "Import step from queuety_durable.aio, and await it in an async job."


def step(name: str, function: Callable[[], T], *, undo: UndoFunction | None = None) -> T:
    """Call `function` unless an earlier run stored its value, and return that value.

    The function's return annotation, if it has one, says how the value is stored and read.
    If the job later fails for good or is cancelled, `undo` is called with that value.
    """
    journal = journal_for("step", name)
    check_functions(name, function, undo)
    if undo is not None and inspect.iscoroutinefunction(undo):
        raise Fail(f'The undo of "{name}" is async. {_USE_AIO}')
    if isinstance(journal, Replay):
        journal.reach(name, function, undo)
        if journal.has_found_all:
            _run_undos(journal)
            raise Stop
        return cast(T, journal.value_of(name, function))
    if journal.has_step(name):
        return cast(T, journal.value_of(name, function))
    try:
        with journal.performing(name):
            value = _not_awaitable(function(), f'The step "{name}"')
    except (Exception, Defer, Wait):
        journal.note_tried(name)
        raise
    return cast(T, journal.store(name, value, function, undo is not None))


def sleep(name: str, seconds: Duration) -> None:
    """Give up the worker, and go on from here `seconds` after the job first came here."""
    journal = journal_for("sleep", name)
    if isinstance(journal, Journal):
        with journal.pausing():
            journal.sleep(name, seconds)


def wait_for(name: str, timeout: Duration | None = None) -> Any:
    """Give up the worker until the signal `name` comes, and return its value.

    Raises `SignalTimeout` if it has not come `timeout` after the job first came here.
    """
    journal = journal_for("signal", name)
    if isinstance(journal, Replay):
        return journal.wait_for(name)
    with journal.pausing():
        return journal.wait_for(name, timeout)


@overload
def child(
    name: str, job_or_flow: "Returning[Awaitable[T]]", *, timeout: Duration | None = None
) -> T: ...
@overload
def child(name: str, job_or_flow: "Returning[T]", *, timeout: Duration | None = None) -> T: ...
@overload
def child(
    name: str,
    job_or_flow: "Flow | NewJob | str | Callable[..., Any]",
    *,
    timeout: Duration | None = None,
) -> Any: ...
def child(name: str, job_or_flow: object, *, timeout: Duration | None = None) -> Any:
    """Push a job or a flow once, give up the worker until it has ended, and return its result.

    Raises `ChildFailed` for any other ending, or if there is none `timeout` after the push.
    """
    journal = journal_for("child", name)
    if isinstance(journal, Replay):
        return journal.child(name)
    with journal.pausing():
        return journal.child(name, job_or_flow, timeout)


def _run_undos(replay: Replay) -> None:
    with replay.keeping_errors():
        for undo in replay.undos():
            if undo.function:
                with undo.performing():
                    _not_awaitable(undo.function(undo.value), f'The undo of "{undo.name}"')
            undo.store()


def _not_awaitable(value: object, what: str) -> object:
    if not inspect.isawaitable(value):
        return value
    if inspect.iscoroutine(value):
        value.close()
    raise Fail(f"{what} is async. {_USE_AIO}")
