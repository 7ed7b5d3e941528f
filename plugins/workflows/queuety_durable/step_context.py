"""Tracks which step's function or undo is running, for its idempotency key."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

from queuety_core import Fail, InvalidState, current


class UsedName(NamedTuple):
    """A name that a run has used. Steps, sleeps, signals and children each have their own names."""

    kind: str
    name: str


class Inside:
    """Encloses the function of a step or an undo."""

    def __init__(
        self, label: str, key: Callable[[], str], on_error: Callable[[], None] | None = None
    ) -> None:
        self.run, self.label, self.key, self._on_error = current(), label, key, on_error

    def __enter__(self) -> None:
        self._token = _call.set(self)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _call.reset(self._token)
        if kind and self._on_error:
            self._on_error()


_call: ContextVar[Inside | None] = ContextVar("queuety_durable_call", default=None)


def idempotency_key() -> str:
    """Return a UUID for the running step or undo, which is the same each time that it is tried."""
    if call := _call_here():
        return call.key()
    raise InvalidState("idempotency_key() works only inside a step's function or its undo.")


def is_inside() -> bool:
    return _call_here() is not None


def refuse_nesting() -> None:
    if call := _call_here():
        raise Fail(
            f"step, sleep, wait_for and child cannot be used inside {call.label}, because later "
            "runs do not enter it. Call them one after another."
        )


def _call_here() -> Inside | None:
    # A step may run another job with `process_next`, and that job is not inside the step.
    call = _call.get()
    return call if call and call.run is current() else None
