"""Changes to jobs, as `lua/jobs.lua` takes them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from queuety_core import AttemptRow, NewJob, group_in
from queuety_redis.rows import Fields, id_text


@dataclass(frozen=True)
class Write:
    """One change to a batch of jobs. Each id has a row of `values`, and all get those `shared`."""

    kind: Literal["insert", "update", "delete", "add_history"]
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

    def to_send(self) -> dict[str, Any]:
        values, shared = self.values, dict(self.shared)
        if "token" in self.columns:
            at = self.columns.index("token")
            values = [(*row[:at], _token_text(row[at]), *row[at + 1 :]) for row in values]
        if "token" in shared:
            shared["token"] = _token_text(shared["token"])
        metas = {shared.get("meta")}
        if "meta" in self.columns:
            at = self.columns.index("meta")
            metas.update([row[at] for row in values])
        return {
            "kind": self.kind,
            "ids": [*map(id_text, self.ids)],
            "columns": self.columns,
            "values": values,
            "shared_columns": [*shared],
            "shared_values": [*shared.values()],
            "groups": {meta: group for meta in metas if (group := group_in(meta))},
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
            if "meta" in fields:
                fields["group"] = group_in(fields["meta"])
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


def _token_text(token: int | None) -> str | None:
    return None if token is None else str(token)
