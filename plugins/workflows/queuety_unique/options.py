"""Checks the options, and makes a job's key."""

import functools
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from queuety_core import InvalidArgument, NewJob, Query, Transaction, as_name, fingerprint

UNIQUE = "unique"

_KEY_FIELD = NewJob._fields.index("unique_key")


class Terms(NamedTuple):
    """What a job's options say about its key."""

    unique: Any = None
    unique_until: str | None = None
    debounce: float | None = None
    debounce_max: float = math.inf

    @property
    def merges(self) -> bool:
        return not isinstance(self.unique, dict) or self.unique.get("merges", True)


@functools.lru_cache(256)  # The jobs of a batch have the same few texts.
def terms_of(options_json: str | None) -> Terms:
    options = json.loads(options_json or "{}")
    return Terms(**{name: options[name] for name in Terms._fields if name in options})


def is_debounced(job: NewJob) -> bool:
    return terms_of(job.options_json).debounce is not None


def parse_unique(value: bool | str) -> bool | str | None:
    return (value or None) if isinstance(value, bool) else as_name(value, UNIQUE)


def parse_until(value: str) -> str:
    if value not in ("ended", "started"):
        raise InvalidArgument(f'unique_until must be "ended" or "started", or None, not {value!r}.')
    return value


def check_key(job: NewJob) -> None:
    if not job.unique_key:
        raise InvalidArgument(
            f'{job.name} has debounce, which needs a key: give unique=True or unique="a key". '
            "A flow's member has no key, so it cannot be debounced."
        )


def check_max(job: NewJob) -> None:
    terms = terms_of(job.options_json)
    if terms.debounce is None:
        raise InvalidArgument(f"{job.name} has debounce_max, which needs debounce too.")
    if (longest := terms.debounce_max) < terms.debounce:
        raise InvalidArgument(
            f"debounce_max ({longest:g} s) must be at least debounce ({terms.debounce:g} s)."
        )


def add_key(job: NewJob, values: Mapping[str, Any]) -> NewJob:
    terms, fields = terms_of(job.options_json), [*job]
    if (key := terms.unique) is True:
        marks = json.loads(job.payload_marks) if job.payload_marks else {}
        marks.pop("positional", None)  # An argument's position does not make another job of it.
        key = fingerprint(job.name, values, marks)
    fields[_KEY_FIELD] = f"{len(job.name)}:{job.name}:{key}"
    job = tuple.__new__(NewJob, fields)  # Far quicker than `_replace`.
    lets_go = terms.unique_until == "started" and terms.debounce is None
    return job._replace(unique_until_started=True) if lets_go else job


def noting_key(job: NewJob) -> NewJob:
    """Copy the key into the option, for a job that will not hold it yet, and for hooks."""
    return job.with_options(job.options | {UNIQUE: {"key": job.unique_key}})


def in_place_of(tx: Transaction, ended: int, job: NewJob) -> NewJob:
    """Return `job` so that it takes over the key of one that has ended, ahead of those waiting.

    Insert it in `queuety_jobs_ended`. It is merged into no other job.
    """
    [row] = tx.select(Query(ids=[ended]))
    if not row.unique_key:
        return job
    option = {"key": row.unique_key, "merges": False}
    return job._replace(unique_key=row.unique_key).with_options(job.options | {UNIQUE: option})


def noted_key(options: Mapping[str, Any]) -> str:
    return value["key"] if isinstance(value := options.get(UNIQUE), dict) else ""
