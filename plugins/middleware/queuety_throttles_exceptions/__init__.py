"""`ThrottlesExceptions`: a circuit breaker shared by all workers.

A circuit is one cell, `{"count": exceptions so far, "max": how many open it, "until": when they
are forgotten, "cause": the last one's text, "name": its decay and key, as they may be shown}`,
which expires at that time. The cell's key is a digest, since the circuit's may hold a secret.
A job that a circuit has turned away has that key in its `waits_for`, after the colon.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from queuety_core import (
    Blocked,
    ClaimLost,
    DatabaseError,
    Defer,
    InvalidArgument,
    LimitInfo,
    Middleware,
    PayloadError,
    Queuety,
    Run,
    Transaction,
    WhenBlocked,
    as_integer,
    as_name,
    as_seconds,
    as_when_blocked,
    current,
    hookimpl,
    one_line,
)

__all__ = ["Throttled", "ThrottlesExceptions"]

_PREFIX = "throttles_exceptions:"
_LONGEST_CAUSE = 1000

_SHARED_READING_SECONDS = 0.02
"""A read for each job would cap quick jobs at a tenth of their speed, so a batch shares one."""


class _Counting(NamedTuple):
    """A circuit for which an outer layer of this run already counts exceptions."""

    run: Run
    cell: str


# The config file and the job may both name a circuit, and an exception must still count once.
_counted_outside: ContextVar[tuple[_Counting, ...]] = ContextVar("circuits", default=())


class Throttled(Blocked):
    """The circuit was open, and `when_blocked` is `"fail"`."""


@dataclass(frozen=True)
class ThrottlesExceptions:
    """Stops calling jobs after `max_attempts` exceptions, until `decay_minutes` pass with none.

    Jobs with the same `key`, by default their name, and the same `decay_minutes` share a circuit.
    """

    max_attempts: int = 10
    decay_minutes: float | timedelta = 10
    key: str | None = None
    _: KW_ONLY
    when_blocked: WhenBlocked = "fail"

    def __post_init__(self) -> None:
        as_integer(self.max_attempts, "max_attempts")
        _decay_seconds(self.decay_minutes)
        as_when_blocked(self.when_blocked)
        if self.key is not None:
            object.__setattr__(self, "key", as_name(self.key, "key"))

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        run = current()
        key, decay = self.key or run.name, _decay_seconds(self.decay_minutes)
        name = f"{decay!r}:{key}"
        cell = f"{_PREFIX}#{hashlib.blake2b(name.encode(), digest_size=16).hexdigest()}"
        self._refuse_if_open(run, cell)
        outside = _counted_outside.get()
        # The failure of a call for several jobs is nobody's yet, and smaller calls will repeat it.
        if run.together or _Counting(run, cell) in outside:
            return next(job)
        token = _counted_outside.set((*outside, _Counting(run, cell)))
        try:
            return next(job)
        except Blocked:
            raise
        except Exception as error:
            facts = {"name": _shown(run, name), "cause": _text_of(run, error)}
            # The job's own error is the one that its history must show.
            with contextlib.suppress(ClaimLost, DatabaseError):
                run.transact(lambda tx: self._count_exception(tx, cell, decay, **facts))
            raise
        finally:
            _counted_outside.reset(token)

    def _refuse_if_open(self, run: Run, cell: str) -> None:
        circuit = run.read(cell, max_age=_SHARED_READING_SECONDS)
        if circuit is None or (count := circuit["count"]) < self.max_attempts:
            return
        key = circuit["name"].partition(":")[2]
        reason = f'The circuit "{key}" is open after {count} exception{"s" * (count > 1)}.'

        def error(text: str) -> Throttled:
            refusal = Throttled(text + _causes(run, circuit["cause"]))
            refusal.waits_for = f"retry:{cell}"
            return refusal

        wait = Defer(max(circuit["until"] - run.now, 0), reason, waits_for=f"circuit:{cell}")
        run.block(self.when_blocked, reason, error=error, wait=wait)

    def _count_exception(
        self, tx: Transaction, cell: str, decay: float, name: str, cause: str
    ) -> None:
        circuit = tx.get(cell, {"count": 0, "name": name})
        circuit |= {"count": circuit["count"] + 1, "max": self.max_attempts}
        circuit |= {"until": tx.now + decay}
        tx.set(cell, circuit | {"cause": None}, expires_in=decay)
        with contextlib.suppress(PayloadError):  # Under a tiny size limit, still count it.
            tx.set(cell, circuit | {"cause": cause}, expires_in=decay)


def _shown(run: Run, name: str) -> str:
    """Masked names may be alike, so each gets a tag."""
    return name if (masked := run.filtered(name)) == name else f"{masked} #{os.urandom(3).hex()}"


def _text_of(run: Run, error: Exception) -> str:
    message = ""
    with contextlib.suppress(Exception):  # An exception's `__str__` may itself raise.
        message = run.filtered(str(error))
    text = f"{type(error).__name__}: {message}"[:_LONGEST_CAUSE]
    return one_line(text.encode(errors="backslashreplace").decode())


def _causes(run: Run, shared: str | None) -> str:
    """Name the real errors. `Throttled` becomes the job's error, and people search by that."""
    own = _own_last_error(run)
    text = f" The last exception: [{shared}]" if shared else ""
    if own and own != shared:
        text += f" This job's own last error: [{own}]"
    return text


def _own_last_error(run: Run) -> str | None:
    jobs = []
    with contextlib.suppress(DatabaseError):
        jobs = run.app.jobs(ids=[run.id])
    for attempt in reversed(jobs[0].history if jobs else ()):
        if attempt.error_class not in (None, Throttled.__name__):
            return one_line(f"{attempt.error_class}: {attempt.message}"[:_LONGEST_CAUSE])
    return None


def _decay_seconds(minutes: float | timedelta) -> float:
    if isinstance(minutes, timedelta):
        return as_seconds(minutes, "decay_minutes", positive=True)
    if isinstance(minutes, bool) or not isinstance(minutes, int | float) or not minutes > 0:
        raise InvalidArgument(f"decay_minutes must be a number above zero, not {minutes!r}.")
    return as_seconds(minutes * 60, "decay_minutes")


@hookimpl
def queuety_middleware() -> dict[str, Callable[..., Middleware]]:
    return {"throttles_exceptions": ThrottlesExceptions}


@hookimpl(optionalhook=True)
def queuety_dashboard_limits(app: Queuety) -> list[LimitInfo]:
    from queuety_throttles_exceptions.dashboard import describe

    return describe(app, app.scan(_PREFIX))


@hookimpl(optionalhook=True)
def queuety_waits() -> dict[str, str | None]:
    return {"circuit": None}
