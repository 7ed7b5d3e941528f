"""Checks the options, and gives a job its key.

A job stores its key as the option `sequence`. Where there is more to say, that is an object.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from queuety_core import InvalidArgument, JobRecord, NewJob, as_group, suggestion

PLUGIN = "sequences"
SEQUENCE = "sequence"
SEQUENCE_BY = "sequence_by"

ASKS = "asks"
"""Marks a job that something else may wake before its turn, so that it must ask before it runs."""
AFTER = "after"
"""Until a job is stored, the id of the one that it must stand right behind."""


def sequence_in(options: Mapping[str, Any]) -> str | None:
    """Return the key in a job's options, if it has one."""
    value = options.get(SEQUENCE)
    key: str | None = value["key"] if isinstance(value, dict) else value
    return key


def detail_in(options: Mapping[str, Any], name: str) -> Any:
    return value.get(name) if isinstance(value := options[SEQUENCE], dict) else None


def with_key(job: NewJob, key: str, **details: Any) -> NewJob:
    return job.with_options(job.options | {SEQUENCE: {"key": key, **details} if details else key})


def right_after(ended: JobRecord, job: NewJob) -> NewJob:
    """Return `job` so that it takes the place of one that has ended, if that has a sequence.

    Insert it in `queuety_jobs_ended`.
    """
    key = sequence_in(ended.options)
    return job if key is None else with_key(job, key, **{AFTER: ended.id})


def take_key_from_field(job: NewJob, values: Mapping[str, Any]) -> NewJob:
    options = job.options
    field = options.pop(SEQUENCE_BY)
    if field not in values:
        problem = f'{job.name} has no field "{field}" for sequence_by.'
        raise InvalidArgument(problem + suggestion(field, values))
    if SEQUENCE not in options and (value := values[field]) is not None:
        if getattr(value, "may_be_plain", False):
            raise InvalidArgument(
                f'This process cannot import {job.name}, so it cannot tell whether "{field}" is a '
                "secret, which would change the key. Give sequence= in place of sequence_by=."
            )
        if isinstance(value, Integral) and not isinstance(value, int):
            value = int(value)  # One of numpy's.
        options[SEQUENCE] = as_group(value, f'The field "{field}", being the sequence,')
    return job.with_options(options)


def refuse_unique(job: NewJob) -> None:
    if job.unique_key and SEQUENCE in job.options:
        raise InvalidArgument(
            f"{job.name} cannot have both a sequence and unique or debounce: a push that is merged "
            "into an earlier job would pass those between them. Leave one of the two out. "
            'For a flow, give unique="a key" in place of unique=True.'
        )
