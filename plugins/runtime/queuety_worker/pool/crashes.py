"""Decides whose fault a runner's death was."""

import time

from queuety_core import Failure, Outcome, storable
from queuety_worker import signals
from queuety_worker.pool.runner_process import RunnerProcess, RunnerState, claims_of


def outcome_after_death(runner: RunnerProcess, serial: int) -> Outcome:
    """Return the outcome for each job of a task that had started there, and did not report."""
    now = time.monotonic()
    ended = Outcome("returned", runner.given_at[serial], now, begun=True)
    limit = runner.deadlines.get(serial)
    death = f"Its process {signals.describe_exit(runner.process.returncode or 0)}"
    if serial in runner.cancelled_at:
        return ended._replace(kind="cancelled")
    if runner.looking_ahead and runner.looking_ahead.serial == serial:
        return ended._replace(note="Its process ended in a later job's middleware().")
    if serial in runner.unacknowledged and len(runner.tasks) > 1:
        note = "It ran past its limit while some job kept the GIL or the event loop to itself."
        return ended._replace(kind="suspect", note=note)
    is_shared = len(claims_of(runner.tasks[serial])) > 1
    if limit and limit.at <= now:
        if is_shared:
            return ended._replace(kind="suspect", note="A call that it shared ran past its limit.")
        failure = Failure("JobTimeout", f"{limit.message} Its process was killed.")
    elif runner.state is RunnerState.KILLING:
        return ended._replace(note="Its process was stopped, through no fault of this job.")
    elif is_shared or len(runner.tasks) > 1:
        return ended._replace(kind="suspect", note=f"{death} while it ran beside other jobs.")
    else:
        failure = Failure("RunnerCrashed", f"{death}.")
    return ended._replace(
        kind="error", failure=failure._replace(traceback=storable(runner.stacks()))
    )
