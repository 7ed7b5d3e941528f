"""Puts figures into words, so that the commands and the pages give the same ones."""

import time

from queuety_core import JobRecord, State

_UNITS = (("d", 86400), ("h", 3600), ("m", 60))


def counted(count: int, noun: str = "job", plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def span(seconds: float, *, exact: bool = False) -> str:
    """Write a length of time as the options read it. Unless `exact`, round it to two units."""
    if not exact:
        step = 3600 if seconds >= 86400 else 60 if seconds >= 600 else 1
        seconds = round(max(seconds, 0) / step) * step
    parts = []
    for unit, length in _UNITS:
        count, seconds = divmod(seconds, length)
        parts += [f"{count:.0f}{unit}"] if count else []
    return " ".join(parts + [f"{round(seconds, 6):g}s"] * bool(seconds)) or "0s"


def percent(fraction: float, digits: int = 0) -> str:
    """Round a share, but never to none or to all unless it is that."""
    share, least = fraction * 100, 10**-digits
    if 0 < share < least:
        return f"<{least:g}%"
    return f">{100 - least:g}%" if 100 - least < share < 100 else f"{round(share, digits):g}%"


def job_detail(job: JobRecord, now: float | None = None) -> str | None:
    """Say why a job is in its state. `now` is the database's time, or by default this host's.

    A job keeps its last error until it succeeds, but that explains no wait beyond the backoff.
    """
    if job.state is State.FAILED:
        return job.error
    is_due = job.available_at.timestamp() <= (now or time.time())
    return job.reason or (job.error if job.state is State.PENDING and not is_due else None)
