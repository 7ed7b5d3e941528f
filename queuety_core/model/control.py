"""Exceptions that a job or middleware raises to choose its outcome."""

from queuety_core.base.arguments import Duration, as_key, as_name, as_seconds
from queuety_core.base.errors import QueuetyError


class Fail(QueuetyError):
    """End the job as `failed` now, whatever attempts it has left."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = reason


class Skip(BaseException):
    """End the job as `skipped`. Uses no attempt."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = reason


class Cancel(BaseException):
    """End the job as `cancelled`, which unlike `Skip` is no success. Uses no attempt."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = reason


class Defer(BaseException):
    """Run the job again after `seconds`. Uses no attempt. `waits_for` is as for `Wait`."""

    def __init__(
        self, seconds: Duration = 0, reason: str = "", *, waits_for: str | None = None
    ) -> None:
        super().__init__(seconds, reason)
        self.seconds = as_seconds(seconds, "seconds")
        self.reason = reason
        self.waits_for = None if waits_for is None else as_name(waits_for, "waits_for")


class Wait(BaseException):
    """Park the job until the cell `key` exists and is woken, or `timeout` passes.

    If the cell already exists when the job is parked, the job is ready again at once, so no
    wake-up is lost. Uses no attempt. `reason` is what `why` says, and `waits_for` is a word for
    the kind of wait, by which pending jobs are counted. `cost` is stored for the key's `Keeper`.
    """

    def __init__(
        self,
        key: str,
        reason: str,
        timeout: Duration | None = None,
        *,
        waits_for: str = "other",
        cost: int | None = None,
    ) -> None:
        super().__init__(key, reason, timeout)
        self.key = as_key(key)
        self.reason = reason
        self.timeout = None if timeout is None else as_seconds(timeout, "timeout")
        self.waits_for = as_name(waits_for, "waits_for")
        self.cost = cost


class Interrupt(BaseException):
    """Raised inside a job to stop it, for a timeout or a cancellation."""
