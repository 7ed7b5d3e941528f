"""Stores new jobs, and works out their ids, which MySQL does not return."""

import itertools
from collections.abc import Sequence
from typing import Any

from queuety_core import HolderId, NewJob
from queuety_mysql.sql import NOW, Execute, insert, marks, numbers, parts
from queuety_mysql.tables import column_of

_COPIED = {name: column_of(name) for name in NewJob._fields if name not in ("delay", "at")}
_BY_KEY = "FROM queuety_jobs FORCE INDEX (queuety_by_unique_key) WHERE live_key IN "
_HOLDERS = f"SELECT live_key, id {_BY_KEY}"


def statement_for(job: NewJob) -> tuple[str, tuple[Any, ...]]:
    """Insert one job that has no unique key, by the server's clock."""
    values = {
        column: v for name, column in _COPIED.items() if (v := getattr(job, name)) is not None
    }
    available = f"{NOW} + %s" if job.at is None else "%s"
    return (
        f"INSERT INTO queuety_jobs ({', '.join(values)}, pushed_at, available_at) "
        f"VALUES ({'%s, ' * len(values)}{NOW}, {available})",
        (*values.values(), job.delay if job.at is None else job.at),
    )


def insert_jobs(
    execute: Execute, jobs: Sequence[NewJob], now: float, read_outside: Execute | None
) -> list[int]:
    ids: list[int] = []
    for has_key, run in itertools.groupby(jobs, lambda job: job.unique_key is not None):
        for part in parts(list(run)):
            if has_key:
                ids += _insert_unique(execute, part, now, read_outside)
            else:
                ids += _insert_plain(execute, part, now)
    return ids


def _insert_plain(execute: Execute, jobs: Sequence[NewJob], now: float) -> range:
    """InnoDB reserves all the ids of such an INSERT at once. A cluster spaces them out."""
    _insert(execute, jobs, now)
    ((first, step),) = execute("SELECT LAST_INSERT_ID(), @@auto_increment_increment", ())
    return range(first, first + step * len(jobs), step)


def _insert_unique(
    execute: Execute, jobs: Sequence[NewJob], now: float, read_outside: Execute | None
) -> list[int]:
    # Look first. An INSERT that meets a duplicate can keep all others waiting until the commit.
    holders = _holders(execute, jobs, read_outside)
    firsts: dict[str | None, NewJob] = {}
    for job in jobs:
        firsts.setdefault(job.unique_key, job)
    if new := [job for key, job in firsts.items() if key not in holders]:
        _insert(execute, new, now, "ON DUPLICATE KEY UPDATE id = id")
        keys, lock = tuple(job.unique_key for job in new), " FOR UPDATE" * bool(read_outside)
        found = execute(f"SELECT live_key, id, pushed_at {_BY_KEY}{marks(len(keys))}{lock}", keys)
        # Another push may have taken a key since the look. Its job has another time.
        holders |= {key: job if pushed == now else HolderId(job) for key, job, pushed in found}
    return [holders[job.unique_key] for job in jobs]


def _holders(
    execute: Execute, jobs: Sequence[NewJob], read_outside: Execute | None
) -> dict[str | None, int]:
    keys = tuple({job.unique_key for job in jobs})
    found = execute(_HOLDERS + marks(len(keys)), keys)
    if read_outside and (found := found + read_outside(_HOLDERS + marks(len(keys)), keys)):
        # A snapshot misses new holders, and another connection misses this transaction's changes.
        # So check what either found. Locking by id, unlike by key, locks no gap. A push may go
        # on to change the holder, and two that shared its lock would then deadlock.
        found = execute(
            "SELECT live_key, id FROM queuety_jobs FORCE INDEX (PRIMARY) "
            f"WHERE id IN {numbers(job for _, job in found)} FOR UPDATE",
            (),
        )
    return {key: HolderId(job) for key, job in found}


def _insert(execute: Execute, jobs: Sequence[NewJob], now: float, tail: str = "") -> None:
    columns: dict[str, Sequence[Any]] = {
        **dict(zip(map(column_of, NewJob._fields), zip(*jobs, strict=True), strict=True)),
        "pushed_at": [now] * len(jobs),
        "available_at": [now + job.delay if job.at is None else job.at for job in jobs],
    }
    del columns["delay"], columns["at"]
    filled = {name: values for name, values in columns.items() if values.count(None) < len(jobs)}
    insert(execute, "queuety_jobs", filled, [*zip(*filled.values(), strict=True)], tail)
