"""What can be measured: the sides and the workloads."""

from dataclasses import dataclass
from typing import Literal

Backend = Literal["postgres", "sqlite", "redis"]


@dataclass(frozen=True)
class SideEntry:
    """A queue on a backend. `module` is its file under `sides/`."""

    module: str
    backend: Backend
    # A slow side gets fewer jobs, so that each side is timed over a similar span.
    drain_jobs: int = 20_000
    bulk_jobs: int = 20_000
    single_jobs: int = 1_000


@dataclass(frozen=True)
class Workload:
    """A measurement. Its code is `measure` in the file of the same name under `workloads/`."""

    name: str
    sides: tuple[str, ...]
    cases: tuple[str, ...] = ("",)
    rounds: int = 5
    limit_seconds: float = 300


SIDES = {
    "queuety-postgres": SideEntry("queuety", "postgres"),
    "pgqueuer": SideEntry("pgqueuer", "postgres"),
    "bare-postgres": SideEntry("bare", "postgres"),
    "procrastinate": SideEntry(
        "procrastinate", "postgres", drain_jobs=500, bulk_jobs=4_000, single_jobs=300
    ),
    "queuety-sqlite": SideEntry("queuety", "sqlite"),
    "huey": SideEntry("huey", "sqlite", drain_jobs=3_000),
    "bare-sqlite": SideEntry("bare", "sqlite"),
    "celery": SideEntry("celery", "redis", drain_jobs=1_500, single_jobs=500),
}
_PLAIN_SIDES = tuple(SIDES)

_DJANGO_SIDES = {
    "queuety-django-postgres": SideEntry("django_queuety", "postgres", drain_jobs=10_000),
    "django-tasks-db-postgres": SideEntry("django_tasks_db", "postgres", drain_jobs=500),
    "queuety-django-sqlite": SideEntry("django_queuety", "sqlite", drain_jobs=10_000),
    "django-tasks-db-sqlite": SideEntry("django_tasks_db", "sqlite", drain_jobs=500),
}
SIDES |= _DJANGO_SIDES

QUEUETY = ("queuety-postgres", "queuety-sqlite")
LIMIT_CASES = ("rate-2x1", "rate-2x2", "rate-1x16", "lock-2x1", "lock-2x2", "lock-1x16")
GROWTH_CASES = ("empty", "ended-and-delayed", "paused-queue", "other-queue")

_BESIDE_PEERS = (
    Workload("drain", tuple(SIDES), cases=("1-process", "2-processes")),
    Workload("bulk", tuple(side for side in _PLAIN_SIDES if side not in ("huey", "celery"))),
    Workload("push", tuple(SIDES)),
    Workload("latency", _PLAIN_SIDES),
)
_QUEUETY_ALONE = (
    Workload("limits", QUEUETY, cases=LIMIT_CASES),
    Workload("threads", QUEUETY),
    Workload("straggler", QUEUETY),
    Workload("growth", QUEUETY, cases=GROWTH_CASES, rounds=1, limit_seconds=600),
    Workload("backlog", QUEUETY, cases=("1x", "10x"), rounds=1),
    Workload("flows", QUEUETY, cases=("1x", "10x"), rounds=1),
    Workload("prune", QUEUETY, rounds=1, limit_seconds=1200),
    Workload("soak", ("queuety-postgres",), rounds=1),
    Workload("idle", QUEUETY, rounds=1),
    Workload("startup", ("queuety-sqlite",)),
    Workload("dashboard", QUEUETY, rounds=1, limit_seconds=900),
)

WORKLOADS = {workload.name: workload for workload in (*_BESIDE_PEERS, *_QUEUETY_ALONE)}
GROUPS = {"peers": [workload.name for workload in _BESIDE_PEERS], "all": list(WORKLOADS)}
