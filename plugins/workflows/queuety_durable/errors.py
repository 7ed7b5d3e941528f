"""What steps and waits raise."""

from queuety_core import Fail, QueuetyError


class SignalTimeout(Fail, TimeoutError):
    """The signal did not come in time.

    The timeout is stored, so a further attempt could only meet it again. Left uncaught, it
    therefore fails the job at once.
    """


class ChildFailed(Fail):
    """A child ended without a result.

    The ending is stored, so a further attempt could only meet it again. Left uncaught, it
    therefore fails the job at once.
    """

    name: str = ""
    state: str = "failed"
    """One of "failed", "skipped", "cancelled", "timed out" and "unstored"."""
    job_id: int | None = None
    flow_id: str | None = None


class NotStored(QueuetyError):
    """A replay came to a step that never finished. It stands in for that step's own error."""


class CutShort(QueuetyError):
    """The undos were interrupted, and `handle` did not let the interrupt out."""


class Stop(BaseException):
    """Leaves `handle`: the run has been told to stop, or a replay has done its work."""


def timed_out(name: str) -> SignalTimeout:
    return SignalTimeout(f'The signal "{name}" did not come in time.')
