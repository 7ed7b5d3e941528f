"""Counts jobs, and describes queues and workers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from queuety_core import ENDED, LIVE, PAUSED, PENDING, WORKER, Query, Queuety, as_name
from queuety_search.records import QueueInfo, Stats, WorkerInfo
from queuety_search.runnable import Runnable


def _stats_by_queue(app: Queuety, runnable: Runnable, queue: str | None) -> dict[str, Stats]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    everything = Query(statuses=(*LIVE, *ENDED), queue=queue)
    for (status, name), count in app.count(everything, ["status", "queue"]).items():
        counts[name]["pending" if status in PENDING else status] += count
        counts[name]["ready"] += count if status == "ready" else 0
    parked = runnable.count_parked(["queue"], queue)
    for name, of_queue in counts.items():
        of_queue["ready"] = min(of_queue["ready"] + parked[(name,)], of_queue["pending"])
    return {name: Stats(**counter) for name, counter in counts.items()}


def stats(app: Queuety, queue: str | None = None) -> Stats:
    queue = None if queue is None else as_name(queue, "queue")
    return _sum(_stats_by_queue(app, Runnable(app), queue).values())


def total_stats(queues: Iterable[QueueInfo]) -> Stats:
    return _sum([queue.stats for queue in queues])


def _sum(parts: Collection[Stats]) -> Stats:
    return Stats(**{name: sum(getattr(part, name) for part in parts) for name in vars(Stats())})


def queues(app: Queuety) -> list[QueueInfo]:
    stats = _stats_by_queue(app, runnable := Runnable(app), None)
    paused = {key.removeprefix(PAUSED) for key in app.scan(PAUSED)}
    served = Counter(name for worker in workers(app) for name in worker.queues)
    return [
        QueueInfo(
            name,
            stats.get(name, Stats()),
            paused=name in paused,
            workers=served[name],
            oldest_wait=runnable.oldest_wait(name) if name in stats and stats[name].ready else None,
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
