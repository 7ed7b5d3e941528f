"""Counts jobs, and describes queues and workers."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from queuety_core import ENDED, LIVE, PAUSED, PENDING, WORKER, Query, Queuety, as_name
from queuety_search.records import QueueInfo, Stats, WorkerInfo


def _stats_by_queue(app: Queuety, queue: str | None = None) -> dict[str, Stats]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    everything = Query(statuses=(*LIVE, *ENDED), queue=queue)
    for (status, name), count in app.count(everything, ["status", "queue"]).items():
        counts[name]["pending" if status in PENDING else status] += count
        counts[name]["ready"] += count if status == "ready" else 0
    # Only a worker makes due jobs ready, and there may be none.
    due = Query(statuses=["delayed"], queue=queue, available_by=app.now())
    overdue = Counter({name: count for (name,), count in app.count(due, ["queue"]).items()})
    for of_plugin in app.plugins.hook.queuety_overdue_jobs(app=app):
        overdue.update(of_plugin)
    for name, of_queue in counts.items():
        of_queue["ready"] = min(of_queue["ready"] + overdue[name], of_queue["pending"])
    return {name: Stats(**counter) for name, counter in counts.items()}


def stats(app: Queuety, queue: str | None = None) -> Stats:
    parts = _stats_by_queue(app, None if queue is None else as_name(queue, "queue")).values()
    return Stats(**{name: sum(getattr(p, name) for p in parts) for name in vars(Stats())})


def queues(app: Queuety) -> list[QueueInfo]:
    stats = _stats_by_queue(app)
    paused = {key.removeprefix(PAUSED) for key in app.scan(PAUSED)}
    served = Counter(name for worker in workers(app) for name in worker.queues)
    return [
        QueueInfo(
            name,
            stats.get(name, Stats()),
            paused=name in paused,
            workers=served[name],
            oldest_wait=_oldest_wait(app, name) if name in stats and stats[name].ready else None,
        )
        for name in sorted({*stats, *paused, *served})
    ]


def workers(app: Queuety) -> list[WorkerInfo]:
    return [
        WorkerInfo(
            key.removeprefix(WORKER),
            beat["host"],
            beat["pid"],
            tuple(beat["queues"]),
            beat["processes"],
            beat["threads"],
            datetime.fromtimestamp(beat["started_at"], UTC),
            datetime.fromtimestamp(beat["seen_at"], UTC),
            beat["version"],
            beat.get("local_caps", {}),
        )
        for key, beat in app.scan(WORKER).items()
    ]


def _oldest_wait(app: Queuety, queue: str) -> float | None:
    """Return how long the job at the head of the queue has been able to run."""
    now = app.now()
    ready = Query(statuses=["ready"], queue=queue, order="priority", limit=1)
    due = Query(statuses=["delayed"], queue=queue, available_by=now, limit=1)
    heads = app.select(ready) + app.select(due)
    return max((max(0.0, now - row.available_at) for row in heads), default=None)
