"""Tracks which step's function or undo is running, for its idempotency key."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

from queuety_core import Fail, InvalidState, Run, current


class UsedName(NamedTuple):
    """A name that a run has used. Steps, sleeps, signals and children each have their own names."""

    kind: str
    name: str


class _Call(NamedTuple):
    """The step or undo whose function is running."""

    run: Run
    label: str
    key: Callable[[], str]


_call: ContextVar[_Call | None] = ContextVar("queuety_durable_call", default=None)


def idempotency_key() -> str:
    """Return a UUID for the running step or undo, which is the same each time that it is tried."""
    if call := _call_here():
        return call.key()
    raise InvalidState("idempotency_key() works only inside a step's function or its undo.")


@contextlib.contextmanager
def inside(label: str, key: Callable[[], str]) -> Iterator[None]:
    token = _call.set(_Call(current(), label, key))
    try:
        yield
    finally:
        _call.reset(token)


def is_inside() -> bool:
    return _call_here() is not None


def refuse_nesting() -> None:
    if call := _call_here():
        raise Fail(
            f"step, sleep, wait_for and child cannot be used inside {call.label}, because later "
            "runs do not enter it. Call them one after another."
        )


def _call_here() -> _Call | None:
    # A step may run another job with `process_next`, and that job is not inside the step.
    call = _call.get()
    return call if call and call.run is current() else None
