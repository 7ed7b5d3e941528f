"""Decides whose fault a runner's death was."""

import time

from queuety_core.base import signals
from queuety_core.base.arguments import storable
from queuety_core.model.backoff import backoff_seconds
from queuety_core.model.outcomes import Failure, Outcome
from queuety_core.running.deadline import timeout_message
from queuety_core.worker.pool.runner_process import Child


def outcome_after_death(child: Child, serial: int) -> Outcome:
    """Return the outcome of a job that had started in the runner, and did not report."""
    claim, now = child.work[serial][0], time.monotonic()
    ended = Outcome("returned", finished=now, begun=True)
    deadline, length = child.deadlines.get(serial, (float("inf"), 0))
    death = f"Its process {signals.describe_exit(child.process.returncode)}"
    if serial in child.cancelled_at:
        return ended._replace(kind="cancelled")
    if serial in child.unheard and len(child.work) > 1:
        note = "It ran past its limit while some job kept the GIL or the event loop to itself."
        return ended._replace(kind="suspect", note=note)
    if deadline <= now:
        failure = Failure("JobTimeout", f"{timeout_message(length)} Its process was killed.")
    elif child.doomed:
        return ended._replace(note="Its process was stopped, through no fault of this job.")
    elif len(child.work) > 1:
        return ended._replace(kind="suspect", note=f"{death} while it ran beside other jobs.")
    else:
        failure = Failure("RunnerCrashed", f"{death}.")
    # The default backoff stands if no runner can be asked for the class's own.
    return ended._replace(
        kind="error",
        failure=failure._replace(traceback=storable(child.stacks())),
        delay=backoff_seconds(None, claim.attempts + 1),
    )
