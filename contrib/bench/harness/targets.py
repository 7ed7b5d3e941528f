"""The figures that Queuety is meant to reach."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.catalog import (
    CANVAS_CASES,
    CAP_CASES,
    FOLLOWER_CASES,
    GROWTH_CASES,
    ON_MYSQL,
    PUSHER_CASES,
    QUEUETY,
    THREADED_CASES,
)

POSTGRES, SQLITE = QUEUETY
SHARES_OF_PLAIN_RATE = {
    "rate": 0.25,
    "circuit": 0.25,
    "own-lock": 0.1,
    "one-lock": 0.02,
    "steps": 0.015,
    "many-groups": 0.333,
}


@dataclass(frozen=True)
class Target:
    """A bound on a figure's median, or on its ratio to another side's or another case's.

    Where several cases fit, each side is represented by the one with its highest median.
    """

    workload: str
    figure: str
    side: str
    relation: Literal["≥", "≤"]
    bound: float
    case: str | None = None
    versus_side: str | None = None
    versus_case: str | None = None

    def is_met_by(self, value: float) -> bool:
        return value >= self.bound if self.relation == "≥" else value <= self.bound


def _on_either_database(side: str) -> Iterator[Target]:
    for case, share in SHARES_OF_PLAIN_RATE.items():
        yield Target("features", "jobs/s", side, "≥", share, case, versus_case="plain")
    for case in THREADED_CASES:
        yield Target("features", "jobs/s", side, "≥", 1000, case)
    yield Target("unique", "time, unique / plain", side, "≤", 3)
    yield Target("sequences", "jobs/s", side, "≥", 0.1, "in-order", versus_case="plain")
    for workload in ("quota", "costs"):
        yield Target(workload, "% of quota used", side, "≥", 90)
        yield Target(workload, "claims per job", side, "≤", 2.5)
    yield Target("quota", "peak, % of limit", side, "≤", 100)
    yield Target("fairness", "worst wait, ms", side, "≤", 500)
    for case in CAP_CASES:
        yield Target("caps", "% full", side, "≥", 90, case)
        yield Target("caps", "peak, % of cap", side, "≤", 100, case)
    yield Target("events", "events/s", side, "≥", 5000, "burst")
    for case in FOLLOWER_CASES:
        yield Target("events", "worst delay, ms", side, "≤", 100, case)
    yield Target("expiry", "longest stall, s", side, "≤", 1)
    yield Target("schedules", "% of a core, idle with all", side, "≤", 1)
    yield Target("schedules", "last push after the tick, s", side, "≤", 5)
    yield Target("chunks", "% of ideal", side, "≥", 90)
    yield Target("threads", "% of ideal", side, "≥", 90)
    yield Target("straggler", "worst delay, ms", side, "≤", 500)
    for case in GROWTH_CASES[1:]:
        yield Target("growth", "jobs/s", side, "≥", 0.75, case, versus_case="empty")
        yield Target("growth", "pickup, ms", side, "≤", 2, case, versus_case="empty")
    yield Target("backlog", "seconds", side, "≤", 12.5, "10x", versus_case="1x")
    yield Target("backlog", "peak PSS, MiB", side, "≤", 1.25, "10x", versus_case="1x")
    yield Target("flows", "seconds", side, "≤", 12.5, "10x", versus_case="1x")
    yield Target("copy", "peak RSS, MiB", side, "≤", 1.25, "10x", versus_case="1x")
    yield Target("prune", "longest stall, s", side, "≤", 5)
    yield Target("idle", "% of a core", side, "≤", 1)
    yield Target("idle", "PSS, MiB", side, "≤", 100)
    yield Target("counts", "queues, ratio", side, "≤", 2)
    yield Target("counts", "stats, ratio", side, "≤", 2)
    yield Target("dashboard", "slowest page, ms", side, "≤", 1000)
    yield Target("dashboard", "retry, s", side, "≤", 10)
    yield Target("search", "matches or progress, s", side, "≤", 2)
    yield Target("search", "longest stall, s", side, "≤", 1)
    yield Target("history", "jobs/s", side, "≥", 0.97, "history-on", versus_case="history-off")
    database = side.removeprefix("queuety-")
    in_django = f"queuety-django-{database}"
    yield Target("drain", "jobs/s", in_django, "≥", 10, versus_side=f"django-tasks-db-{database}")
    yield Target("push", "jobs/s", in_django, "≥", 0.67, versus_side=side)


def _with_payloads(side: str) -> Iterator[Target]:
    for case, in_bulk in (("order", 0.7), ("dict-10k", 1.2)):
        yield Target("payload_bulk", "jobs/s", side, "≥", in_bulk, case, "pgqueuer", case)
        yield Target("payload_drain", "jobs/s", side, "≥", 1.2, case, "pgqueuer", case)


def _on_redis() -> Iterator[Target]:
    for side, celery in (("queuety-redis", "celery"), ("queuety-redis-synced", "celery-synced")):
        yield Target("drain", "jobs/s", side, "≥", 5, versus_side=celery)
        yield Target("latency", "worst, ms", side, "≤", 50)
    for case in GROWTH_CASES[1:]:
        yield Target("growth", "jobs/s", "queuety-redis", "≥", 0.75, case, versus_case="empty")
        for figure in ("pickup, ms", "stats, ms"):
            yield Target("growth", figure, "queuety-redis", "≤", 2, case, versus_case="empty")


def _with_celerys_tasks() -> Iterator[Target]:
    side = "tasks-queuety-postgres"
    for case, times in {"1-process": 4, **dict.fromkeys(CANVAS_CASES, 1)}.items():
        yield Target("tasks", "tasks/s", side, "≥", times, case, "tasks-celery", case)


def _on_mysql() -> Iterator[Target]:
    for side in ON_MYSQL:
        yield Target("drain", "jobs/s", side, "≥", 0.25, versus_side=POSTGRES)
        yield Target("latency", "worst, ms", side, "≤", 50)
        for case in GROWTH_CASES[1:]:
            yield Target("growth", "jobs/s", side, "≥", 0.75, case, versus_case="empty")
            yield Target("growth", "pickup, ms", side, "≤", 2, case, versus_case="empty")
            yield Target("growth", "stats, ms", side, "≤", 2, case, POSTGRES, case)


TARGETS = (
    Target("drain", "jobs/s", POSTGRES, "≥", 1.5, versus_side="pgqueuer"),
    Target("drain", "jobs/s", SQLITE, "≥", 15, versus_side="huey"),
    Target("drain", "jobs/s", POSTGRES, "≥", 1.6, versus_side="graphile-worker"),
    Target("drain", "jobs/s", POSTGRES, "≥", 1.2, versus_side="graphile-worker-5000"),
    Target("bulk", "jobs/s", POSTGRES, "≥", 1.3, versus_side="pgqueuer"),
    Target("push", "jobs/s", POSTGRES, "≥", 0.9, versus_side="pgqueuer"),
    Target("push", "jobs/s", SQLITE, "≥", 0.9, versus_side="huey"),
    Target("latency", "median, ms", POSTGRES, "≤", 1, versus_side="pgqueuer"),
    Target("latency", "median, ms", SQLITE, "≤", 0.1, versus_side="huey"),
    *_with_payloads(POSTGRES),
    *_with_payloads("queuety-postgres-upgraded"),
    *_on_either_database(POSTGRES),
    *_on_either_database(SQLITE),
    *_on_mysql(),
    *_on_redis(),
    *_with_celerys_tasks(),
    Target("features", "jobs/s", POSTGRES, "≥", 3, "steps", "dbos", "steps"),
    Target("features", "jobs/s", POSTGRES, "≥", 0.4, "rate-2x32", versus_case="plain-2x32"),
    Target("features", "jobs/s", POSTGRES, "≥", 0.15, "own-lock-2x32", versus_case="plain-2x32"),
    Target("features", "jobs/s", POSTGRES, "≥", 0.06, "steps-2x32", versus_case="plain-2x32"),
    Target("features", "jobs/s", POSTGRES, "≥", 10, "steps-2x32", "dbos", "steps"),
    *(
        Target("pushers", "jobs/s", POSTGRES, "≥", 3, case, "pgqueuer", "coroutines")
        for case in PUSHER_CASES
    ),
    Target("trips", "round trips, a lock", POSTGRES, "≤", 2),
    Target("trips", "round trips, a first step", POSTGRES, "≤", 2),
    Target("trips", "round trips, a further step", POSTGRES, "≤", 2),
    Target("soak", "jobs/s, end / middle", POSTGRES, "≥", 0.8),
    Target("soak", "PSS MiB, end / middle", POSTGRES, "≤", 1.1),
    Target("soak", "rows, end / middle", POSTGRES, "≤", 1.25),
    Target("soak", "table MiB, end / middle", POSTGRES, "≤", 1.1),
    Target("startup", "ms", SQLITE, "≤", 300),
)
