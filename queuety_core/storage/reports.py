"""Turns stored rows and cells into the records that the app reports."""

import json
from collections import defaultdict

from queuety_core.base.arguments import moment
from queuety_core.model.needs import without_needs
from queuety_core.model.records import (
    Attempt,
    JobRecord,
    Progress,
    UnstoredResult,
)
from queuety_core.model.rows import AttemptRow, JobRow, Query
from queuety_core.model.stored_value import StoredValue
from queuety_core.protocols import Store


def records_of(store: Store, query: Query) -> list[JobRecord]:
    rows = store.select(query)
    earlier = defaultdict(list)
    for attempt in store.history([row.id for row in rows]) if rows else ():
        earlier[attempt.job_id].append(attempt)
    return [_record(row, earlier[row.id]) for row in rows]


def _record(row: JobRow, earlier: list[AttemptRow]) -> JobRecord:
    if row.status == "done":
        times = (row.started_at or row.created_at, row.finished_at or row.created_at)
        last = AttemptRow(row.id, row.attempts, row.worker, *times, "done", None, row.note, None)
        earlier = [*earlier, last]
    progress = None if row.progress is None else Progress(row.progress, row.progress_message or "")
    result = StoredValue(row.result or "null", row.result_marks)
    unstored = result.why_unstored
    return JobRecord(
        id=row.id,
        name=row.name,
        queue=row.queue,
        payload=json.loads(row.payload),
        meta=json.loads(row.meta) if row.meta else {},
        group=row.group,
        options=without_needs(row.options),
        stored_payload=StoredValue(row.payload, row.payload_marks),
        stored_result=result,
        state=row.state,
        priority=row.priority,
        attempts=row.attempts,
        max_attempts=row.max_attempts,
        result=json.loads(result.text) if unstored is None else UnstoredResult(unstored),
        error=row.error,
        reason=row.note,
        progress=progress,
        worker=row.worker,
        created_at=moment(row.created_at),
        available_at=moment(row.available_at),
        started_at=None if row.started_at is None else moment(row.started_at),
        finished_at=None if row.finished_at is None else moment(row.finished_at),
        history=tuple(
            Attempt(a.number, a.worker, moment(a.started_at), moment(a.finished_at), *a[5:])
            for a in earlier
        ),
    )
