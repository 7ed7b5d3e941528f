"""Hides secrets in a job's log, by the dashboard's rules and settings."""

import dataclasses
from collections.abc import Callable

from queuety_core import JobRecord, Queuety
from queuety_dashboard import masker_of
from queuety_logs.stream import LogLine


def line_masker(app: Queuety, job: JobRecord) -> Callable[[LogLine], LogLine]:
    """Return a function that masks one of this job's lines."""
    masker = masker_of(app)
    clean = masker.cleaner(job)
    return lambda line: dataclasses.replace(line, message=masker.value(line.message, clean))
