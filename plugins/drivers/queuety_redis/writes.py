"""Changes to jobs, as `lua/jobs.lua` takes them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from queuety_core import AttemptRow, NewJob
from queuety_redis.rows import Fields, id_text

_LONG = 500
"""From this length, a payload or result travels beside the request. `lua/request.lua` says why."""


@dataclass(frozen=True)
class Write:
    """One change to a batch of jobs. Each id has a row of `values`, and all get those `shared`."""

    kind: Literal["insert", "update", "delete", "add_history", "clear_history"]
    ids: Sequence[int]
    columns: Sequence[str] = ()
    values: Sequence[Any] = ()
    shared: Mapping[str, Any] = field(default_factory=dict)
    created_at: float | None = None
    """When new jobs were made. By default it is when they are stored."""

    @classmethod
    def of_new_jobs(
        cls, ids: Sequence[int], jobs: Sequence[NewJob], created_at: float | None = None
    ) -> "Write":
        return cls("insert", ids, NewJob._fields, jobs, created_at=created_at)

    @classmethod
    def of_amendment(
        cls, columns: Sequence[str], rows: Sequence[Sequence[Any]], shared: Mapping[str, Any]
    ) -> "Write":
        return cls("update", [row[0] for row in rows], columns, [row[2:] for row in rows], shared)

    @classmethod
    def of_attempts(cls, attempts: Sequence[AttemptRow]) -> "Write":
        texts = [json.dumps(attempt, ensure_ascii=False) for attempt in attempts]
        return cls("add_history", [attempt.job_id for attempt in attempts], values=texts)

    def to_send(self, bodies: list[str]) -> dict[str, Any]:
        """Return the write column by column, and move its long texts to `bodies`.

        Most columns have one value for all the jobs, which is then sent once.
        """
        ids = [*map(id_text, self.ids)]
        if self.kind == "add_history":
            return {"kind": self.kind, "ids": ids, "texts": self.values}
        shared, varied = dict(self.shared), {}
        if len(self.values) == 1:
            shared.update(zip(self.columns, self.values[0], strict=True))
        elif self.values:
            for name, values in zip(self.columns, zip(*self.values, strict=True), strict=True):
                if values[0] == values[-1] and values.count(values[0]) == len(values):
                    shared[name] = values[0]
                else:
                    varied[name] = _to_send(name, values, bodies)
        given = {name: v for name, v in shared.items() if v is not None and v is not False}
        for name in given.keys() & {"token", "payload", "result"}:
            (given[name],) = _to_send(name, [given[name]], bodies)
        return {
            "kind": self.kind,
            "ids": ids,
            "varied": varied,
            "shared": given,
            "cleared": None if self.kind == "insert" else [*shared.keys() - given.keys()],
            "created_at": self.created_at,
        }

    def new_holds(self) -> dict[int, str | None]:
        """Return the `holds` that this gives to jobs, by id, for `amend` to report."""
        if "holds" not in self.columns and "holds" not in self.shared:
            return {}
        return {job: fields["holds"] for job, fields in self.changes()}

    def changes(self) -> Iterator[tuple[int, Fields]]:
        """Yield the id and the new fields of each job that is inserted or updated."""
        for job, values in zip(self.ids, self.values, strict=True):
            fields = dict(zip(self.columns, values, strict=True), **self.shared)
            if self.created_at is not None:
                delay, at = fields.pop("delay"), fields.pop("at")
                available_at = self.created_at + delay if at is None else at
                fields.update(id=job, created_at=self.created_at, available_at=available_at)
            yield job, fields


def amended(
    rows: Sequence[Sequence[Any]], stale: Sequence[int], holds: Sequence[Sequence[str]]
) -> tuple[Sequence[Sequence[Any]], dict[int, str | None]]:
    """From the script's check of claims, return the rows that passed, and their jobs' `holds`."""
    if positions := set(stale):
        rows = [row for position, row in enumerate(rows, 1) if position not in positions]
    held: dict[int, str | None] = dict.fromkeys([row[0] for row in rows])
    return rows, held | {int(job): keys for job, keys in holds}


def _to_send(column: str, values: Sequence[Any], bodies: list[str]) -> Sequence[Any]:
    def place_of(text: str) -> int:
        bodies.append(text)
        return len(bodies)

    if column == "token":
        return [None if token is None else str(token) for token in values]
    if column in ("payload", "result"):
        return [place_of(text) if text and len(text) >= _LONG else text for text in values]
    return values
