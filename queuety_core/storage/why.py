"""Says in a sentence what a job is waiting for."""

from collections.abc import Mapping

from queuety_core.base.arguments import moment
from queuety_core.model.groups import Caps
from queuety_core.model.keys import PAUSED, is_limit_key
from queuety_core.model.rows import ENDED, JobRow
from queuety_core.protocols import Store
from queuety_core.storage import groups, reports


def explain(store: Store, row: JobRow, caps: Mapping[str, Caps] | None = None) -> str:
    """`caps` are those configured in this process. Workers' own are read from the store."""
    if row.status in ENDED:
        detail = row.error if row.status == "failed" else row.note
        return f"It has ended as {row.status}{f': {detail}' if detail else '.'}"
    now = store.now()
    if row.status == "processing":
        if (row.lease_until or now) < now:
            return f"Its worker {row.worker} was lost. It runs again when a worker rescues it."
        return f"It is {'being cancelled' if row.cancelling else 'running'} on worker {row.worker}."
    wait = _own_wait(store, row, now) or groups.full_cap(store, row, caps or {})
    sentences = [wait, _queue_trouble(store, row.queue)]
    return " ".join(filter(None, sentences)) or "It is ready, and waits for a free worker."


def held_by(holders: tuple[int, ...]) -> str:
    if not holders:
        return ""
    more = f" and {len(holders) - 5} more" if len(holders) > 5 else ""
    return f", held by job{'s' * (len(holders) > 1)} {', '.join(map(str, holders[:5]))}{more}"


def _own_wait(store: Store, row: JobRow, now: float) -> str | None:
    if row.status == "waiting":
        if row.wait_key and is_limit_key(row.wait_key):
            limit = reports.limit_of(store, row.wait_key)
            if limit.closed_until:
                until = f"{limit.closed_until:%Y-%m-%d %H:%M:%S} UTC"
                return f"It is waiting for {limit.label}, which is closed until {until}."
            return f"It is waiting for {limit.label}{held_by(limit.holders)}."
        return _sentence(row.note or "It is waiting to be woken")
    if row.status == "ready" or row.available_at <= now:
        return None
    until = f"until {moment(row.available_at):%Y-%m-%d %H:%M:%S} UTC"
    if row.wait_key and row.note:
        return f"{row.note.rstrip('.')}, {until} at the latest."
    if row.note:
        return f"It is delayed {until}. {_sentence(row.note)}"
    if row.error:
        return f"It is delayed {until}, after attempt {row.attempts} failed with {row.error}"
    return f"It is delayed {until}."


def _queue_trouble(store: Store, queue: str) -> str | None:
    if store.read_cells([PAUSED + queue]):
        return f'Its queue "{queue}" is paused.'
    if not any(queue in worker.queues for worker in reports.workers(store)):
        return f'No worker serves its queue "{queue}".'
    return None


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
