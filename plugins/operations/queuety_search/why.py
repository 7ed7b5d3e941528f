"""Says in a sentence what a job is waiting for."""

from datetime import UTC, datetime

from queuety_core import ENDED, PAUSED, JobNotFound, JobRow, Query, Queuety, as_id
from queuety_search import groups, reports
from queuety_search.runnable import Runnable


def why(app: Queuety, id: int) -> str:
    for row in app.select(Query(ids=[as_id(id)])):
        return _explain(app, row)
    raise JobNotFound(f"There is no job {id}.")


def _explain(app: Queuety, row: JobRow) -> str:
    if row.status in ENDED:
        detail = row.error if row.status == "failed" else row.note
        return f"It has ended as {row.status}{f': {detail}' if detail else '.'}"
    now = app.now()
    if row.status == "processing":
        if (row.lease_until or now) < now:
            return f"Its worker {row.worker} was lost. It runs again when a worker rescues it."
        return f"It is {'being cancelled' if row.cancelling else 'running'} on worker {row.worker}."
    wait = _own_wait(app, row) or groups.full_cap(app, row)
    sentences = [wait, _queue_trouble(app, row.queue)]
    return " ".join(filter(None, sentences)) or "It is ready, and waits for a free worker."


def _own_wait(app: Queuety, row: JobRow) -> str | None:
    if row in Runnable(app):
        return None
    if row.status == "waiting":
        said: str | None = app.plugins.hook.queuety_explain_wait(app=app, row=row)
        return said or _sentence(row.note or "It is waiting to be woken")
    until = f"until {datetime.fromtimestamp(row.available_at, UTC):%Y-%m-%d %H:%M:%S} UTC"
    if row.wait_key and row.note:
        return f"{row.note.rstrip('.')}, {until} at the latest."
    if row.note:
        return f"It is delayed {until}. {_sentence(row.note)}"
    if (row.waits_for or "").partition(":")[0] == "retry":
        return f"It is delayed {until}, after attempt {row.attempts} failed with {row.error}"
    return f"It is delayed {until}."


def _queue_trouble(app: Queuety, queue: str) -> str | None:
    if app.read(PAUSED + queue):
        return f'Its queue "{queue}" is paused.'
    if not any(queue in worker.queues for worker in reports.workers(app)):
        return f'No worker serves its queue "{queue}".'
    return None


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
