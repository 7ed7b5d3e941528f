"""Checks the two options, and reads their stored forms."""

from collections.abc import Sequence
from typing import NamedTuple

from queuety_core import Change, Duration, InvalidArgument, NewJob, State, as_seconds

DEBOUNCE = "debounce"
DEBOUNCE_MAX = "debounce_max"


class KeyedJob(NamedTuple):
    """A debounced job that has just changed."""

    id: int
    state: State
    key: str


def parse(value: Duration) -> dict[str, float]:
    return {"seconds": as_seconds(value, DEBOUNCE)}


def parse_max(value: Duration) -> float:
    return as_seconds(value, DEBOUNCE_MAX)


def check(job: NewJob) -> None:
    if not job.unique_key:
        raise InvalidArgument(
            f'{job.name} has debounce, which needs a key: give unique=True or unique="a key". '
            "A flow's member has no key, so it cannot be debounced."
        )


def check_max(job: NewJob) -> None:
    if DEBOUNCE not in job.options:
        raise InvalidArgument(f"{job.name} has debounce_max, which needs debounce too.")
    if (longest := job.options[DEBOUNCE_MAX]) < seconds_of(job):
        raise InvalidArgument(
            f"debounce_max ({longest:g} s) must be at least debounce ({seconds_of(job):g} s)."
        )


def seconds_of(job: NewJob) -> float:
    return float(job.options[DEBOUNCE]["seconds"])


def as_stored(job: NewJob) -> NewJob:
    """Copy the key into the option, as hooks are given a job's options but not its key.

    The key is held until the job ends, since a push must find a job that is running.
    """
    options = job.options
    options[DEBOUNCE]["key"] = job.unique_key
    return job.with_options(options)._replace(unique_until_started=False)


def debounced(jobs: Sequence[Change]) -> list[KeyedJob]:
    """Return those of the jobs that are debounced."""
    return [
        KeyedJob(job.id, job.state, key)
        for job in jobs
        if (key := job.options.get(DEBOUNCE, {}).get("key"))
    ]
