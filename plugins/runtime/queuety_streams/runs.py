"""Tells which of a job's runs wrote an entry. A retry starts the attempts' numbers again."""

from datetime import datetime

from queuety_core import JobRecord, State


def run_of(job: JobRecord, attempt: int, at: datetime) -> int:
    """Return the run's place in the job's history, from 1. One that has not ended comes last."""
    # An entry's time may lie a little outside its run, so the nearest run counts.
    distances = {
        place: max(run.started_at - at, at - run.finished_at)
        for place, run in enumerate(job.history, 1)
        if run.number == attempt
    }
    last = len(job.history) + 1
    # The history's times come from a worker's clock, and may seem to lie before their own claim.
    began = None if job.state in (State.DONE, State.FAILED) else job.started_at
    if began and job.history and began > job.history[-1].finished_at:
        distances[last] = began - at
    return min(distances, key=distances.__getitem__, default=last)
