"""Decides whose fault a runner's death was."""

import time

from queuety_core.base import signals
from queuety_core.base.arguments import storable
from queuety_core.model.backoff import backoff_seconds
from queuety_core.model.outcomes import Failure, Outcome
from queuety_core.running.deadline import timeout_message
from queuety_worker.pool.runner_process import RunnerProcess, RunnerState, claim_of


def outcome_after_death(runner: RunnerProcess, serial: int) -> Outcome:
    """Return the outcome of a job that had started in the runner, and did not report."""
    claim, now = claim_of(runner.tasks[serial]), time.monotonic()
    ended = Outcome("returned", finished=now, begun=True)
    limit = runner.deadlines.get(serial)
    death = f"Its process {signals.describe_exit(runner.process.returncode or 0)}"
    if serial in runner.cancelled_at:
        return ended._replace(kind="cancelled")
    if runner.looking_ahead and runner.looking_ahead.serial == serial:
        return ended._replace(note="Its process ended in a later job's middleware().")
    if serial in runner.unacknowledged and len(runner.tasks) > 1:
        note = "It ran past its limit while some job kept the GIL or the event loop to itself."
        return ended._replace(kind="suspect", note=note)
    if limit and limit.at <= now:
        failure = Failure("JobTimeout", f"{timeout_message(limit.length)} Its process was killed.")
    elif runner.state is RunnerState.KILLING:
        return ended._replace(note="Its process was stopped, through no fault of this job.")
    elif len(runner.tasks) > 1:
        return ended._replace(kind="suspect", note=f"{death} while it ran beside other jobs.")
    else:
        failure = Failure("RunnerCrashed", f"{death}.")
    # The default backoff stands if no runner can be asked for the class's own.
    return ended._replace(
        kind="error",
        failure=failure._replace(traceback=storable(runner.stacks())),
        delay=backoff_seconds(None, claim.attempts + 1),
    )
