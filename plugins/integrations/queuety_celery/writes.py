"""What tasks store: results, a chord's parts and further tasks. It loads no serializer."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from queuety_celery.keys import key, part_prefix
from queuety_core import HolderId, NewJob, Request, State, Transaction

_CHORD_SECONDS = 90 * 86400
"""Only a chord that can never end is left to expire, as when its sender died halfway."""


class Part(NamedTuple):
    """One member's share of a chord, with the job that calls back if it is the last."""

    group: str
    task_id: str
    text: str
    join: NewJob


@dataclass
class Writes:
    """Changes that commit together."""

    cells: list[tuple[str, str | None, float | None, bool]] = field(default_factory=list)
    """Each a key, its JSON, its seconds to live, and whether it gives way to a stored success."""
    sizes: list[tuple[str, int | None]] = field(default_factory=list)
    """Each a chord's group and its number of members, or None for one more."""
    parts: list[Part] = field(default_factory=list)
    jobs: list[NewJob] = field(default_factory=list)
    retry: NewJob | None = None
    """What the task's own job is to be at its next attempt."""
    is_revocation: bool = False

    def body(self) -> tuple[Any, ...]:
        """Return the fields as a plain tuple, which pickles several times faster."""
        return tuple(vars(self).values())


def reported(tx: Transaction) -> set[int]:
    """Makes the transaction's set of jobs whose tasks have told Celery how they ended."""
    return set()


def handle(tx: Transaction, requests: Sequence[Request]) -> None:
    """Store what runs have attached to their outcomes."""
    batch, retries = [], {}
    for claim, body, _, state in requests:
        writes = Writes(*body)
        if not (claim and state and _stands(writes, state)):
            continue
        tx.part(reported).add(claim.id)
        if (retry := writes.retry) and state is State.PENDING:
            retries[claim.id] = {"payload": retry.payload, "meta": retry.meta}
        elif retry:  # Middleware has swallowed the error, and so ended the job.
            writes.jobs = [*writes.jobs, retry]
        batch.append(writes)
    tx.update(retries)
    store(tx, batch)


def _stands(writes: Writes, state: State) -> bool:
    """Whether the job has gone the way that its task did. Middleware or a person may overrule."""
    if state is State.CANCELLED:
        return writes.is_revocation
    return state is not (State.FAILED if writes.retry else State.PENDING)


def store(tx: Transaction, batch: Sequence[Writes]) -> None:
    cells = [cell for writes in batch for cell in writes.cells]
    sizes = [size for writes in batch for size in writes.sizes]
    parts = [part for writes in batch for part in writes.parts]
    counters = [key("chord", each[0]) for each in (*sizes, *parts)]
    tx.cells.lock([*counters, *(name for name, _, _, gives_way in cells if gives_way)])
    now, write = tx.now, tx.cells.write
    for name, text, seconds, gives_way in cells:
        if not (gives_way and tx.get(name, {}).get("status") == "SUCCESS"):
            write(name, text, now + seconds if seconds else None)
    jobs = [job for writes in batch for job in writes.jobs]
    if counters:
        jobs += _count(tx, sizes, parts)
    if jobs:
        insert_all(tx.insert, jobs)


def insert_all(insert: Callable[[Sequence[NewJob]], list[int]], jobs: Sequence[NewJob]) -> None:
    """Store every job. Celery runs two messages with one id, so the second gives up its key."""
    seen, twins = set[int](), []
    for job, id in zip(jobs, insert(jobs), strict=True):
        if isinstance(id, HolderId) or id in seen:
            twins.append(job._replace(unique_key=None))
        seen.add(id)
    if twins:
        insert(twins)


def _count(
    tx: Transaction, sizes: Sequence[tuple[str, int | None]], parts: Sequence[Part]
) -> list[NewJob]:
    """Count each member once, and return a job for each chord that is complete."""
    groups = {group for group, _ in sizes} | {part.group for part in parts}
    new = {"size": None, "added": 0, "count": 0, "is_joined": False}
    chords: dict[str, Any] = {group: tx.get(key("chord", group), {**new}) for group in groups}
    for group, size in sizes:
        if size is None:
            chords[group]["added"] += 1
        else:  # A chord that is sent again starts afresh.
            chords[group] = (new if chords[group]["is_joined"] else chords[group]) | {"size": size}
    keys = [part_prefix(part.group) + key("id", part.task_id) for part in parts]
    # The chord's own lock guards its parts, so they are read without one.
    known = {cell.key for cell in tx.store.read_cells(keys)} if keys else set()
    joins, expiry = [], tx.now + _CHORD_SECONDS
    for name, part in zip(keys, parts, strict=True):
        if name in known or (chord := chords[part.group])["is_joined"]:
            continue
        known.add(name)
        tx.cells.write(name, part.text, expiry)
        chord["count"] += 1
        if chord["size"] is not None and chord["count"] >= chord["size"] + chord["added"]:
            chord["is_joined"] = True
            joins.append(part.join)
    for group, chord in chords.items():
        lasts = tx.now + tx.app.settings.retention if chord["is_joined"] else expiry
        tx.cells.write(key("chord", group), json.dumps(chord), lasts)
    return joins
