"""What can be measured: the sides and the workloads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Backend = Literal["postgres", "sqlite", "redis", "redis-synced", "mysql", "mariadb"]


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
    peer_cases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The cases of each side that cannot run them all."""


SIDES = {
    "queuety-postgres": SideEntry("queuety", "postgres"),
    "queuety-postgres-upgraded": SideEntry("queuety_upgraded", "postgres"),
    "graphile-worker": SideEntry("graphile", "postgres"),
    # The first claim is not timed, so a longer local queue needs a longer backlog.
    "graphile-worker-5000": SideEntry("graphile", "postgres", drain_jobs=60_000),
    "pgqueuer": SideEntry("pgqueuer", "postgres"),
    "awa": SideEntry("awa", "postgres", drain_jobs=8_000, single_jobs=500),
    "dbos": SideEntry("dbos", "postgres", drain_jobs=1_000, single_jobs=300),
    "bare-postgres": SideEntry("bare", "postgres"),
    "procrastinate": SideEntry(
        "procrastinate", "postgres", drain_jobs=500, bulk_jobs=4_000, single_jobs=300
    ),
    "queuety-sqlite": SideEntry("queuety", "sqlite"),
    "queuety-sqlite-upgraded": SideEntry("queuety_upgraded", "sqlite"),
    "huey": SideEntry("huey", "sqlite", drain_jobs=3_000),
    "bare-sqlite": SideEntry("bare", "sqlite"),
    "queuety-mysql": SideEntry("queuety", "mysql"),
    "queuety-mariadb": SideEntry("queuety", "mariadb"),
    "queuety-redis": SideEntry("queuety_on_redis", "redis"),
    "celery": SideEntry("celery", "redis", drain_jobs=1_500, single_jobs=500),
    "queuety-redis-synced": SideEntry("queuety_on_redis", "redis-synced"),
    "celery-synced": SideEntry("celery", "redis-synced", drain_jobs=1_000, single_jobs=500),
}

_DJANGO_SIDES = {
    "queuety-django-postgres": SideEntry("django_queuety", "postgres", drain_jobs=10_000),
    "django-tasks-db-postgres": SideEntry("django_tasks_db", "postgres", drain_jobs=500),
    "queuety-django-sqlite": SideEntry("django_queuety", "sqlite", drain_jobs=10_000),
    "django-tasks-db-sqlite": SideEntry("django_tasks_db", "sqlite", drain_jobs=500),
}
SIDES |= _DJANGO_SIDES

QUEUETY = ("queuety-postgres", "queuety-sqlite")
ON_MYSQL = ("queuety-mysql", "queuety-mariadb")
POSTGRES_ONLY = ("queuety-postgres",)
PROCESSES = {"1-process": 1, "2-processes": 2}
PAYLOAD_CASES = ("order", "dict-10k", "dict-500k")
FEATURE_CASES = ("plain", "rate", "circuit", "own-lock", "one-lock", "steps", "many-groups")
THREADED_CASES = ("rate-threaded", "own-lock-threaded")
WIDE_CASES = ("plain-2x32", "rate-2x32", "own-lock-2x32", "steps-2x32", "pushing-2x32")
PUSHER_CASES = ("coroutines", "threads")
CAP_CASES = ("queue-cap", "group-cap")
FOLLOWER_CASES = ("1-follower", "1000-followers")
_FLEETS = ("1-worker", "20-workers", "100-workers", "100-workers-pgbouncer")
FLEET_CASES = (*_FLEETS, "1-s-jobs", "50-ms-jobs", "plain", "own-lock", "steps")
GROWTH_CASES = ("empty", "ended-and-delayed", "paused-queue", "other-queue")

_WITHOUT_BULK = ("huey", "celery", "celery-synced", "dbos")
_PEER_FEATURES = {"dbos": ("rate", "steps"), "procrastinate": ("own-lock",)}


def _sides_except(*names: str) -> tuple[str, ...]:
    # The two graphile-worker sides differ only in how they drain.
    return tuple(side for side in SIDES if side not in (*names, "graphile-worker-5000"))


_BESIDE_PEERS = (
    Workload("drain", tuple(SIDES), cases=tuple(PROCESSES)),
    Workload("bulk", _sides_except(*_WITHOUT_BULK, *_DJANGO_SIDES)),
    Workload("push", _sides_except()),
    Workload("latency", _sides_except(*_DJANGO_SIDES)),
)
_PAYLOAD_MODULES = (
    "queuety",
    "queuety_on_redis",
    "queuety_upgraded",
    "pgqueuer",
    "procrastinate",
    "huey",
    "celery",
)
_PAYLOAD_SIDES = tuple(side for side, entry in SIDES.items() if entry.module in _PAYLOAD_MODULES)
_WITH_PAYLOADS = (
    Workload("payload_push", _PAYLOAD_SIDES, PAYLOAD_CASES, rounds=3),
    Workload(
        "payload_bulk",
        tuple(side for side in _PAYLOAD_SIDES if side not in _WITHOUT_BULK),
        PAYLOAD_CASES,
        rounds=3,
    ),
    Workload(
        "payload_drain",
        _PAYLOAD_SIDES,
        tuple(f"{payload}/{processes}" for payload in PAYLOAD_CASES for processes in PROCESSES),
        rounds=3,
    ),
)
_OTHERS = (
    Workload(
        "features",
        (*QUEUETY, *_PEER_FEATURES),
        cases=(*FEATURE_CASES, "pushing", "failing", "result", *THREADED_CASES, *WIDE_CASES),
        peer_cases=_PEER_FEATURES,
    ),
    Workload(
        "pushers",
        (*QUEUETY, *ON_MYSQL, "queuety-redis-synced", "pgqueuer"),
        cases=PUSHER_CASES,
        rounds=3,
        peer_cases={"pgqueuer": ("coroutines",)},
    ),
    Workload("unique", QUEUETY),
    Workload("chunks", QUEUETY, rounds=3),
    Workload("sequences", QUEUETY, cases=("plain", "in-order"), rounds=3),
    Workload("quota", QUEUETY, rounds=1),
    Workload("costs", QUEUETY, rounds=1),
    Workload("fairness", QUEUETY, rounds=1),
    Workload("caps", QUEUETY, cases=CAP_CASES, rounds=1),
    Workload("events", QUEUETY, cases=("burst", *FOLLOWER_CASES), rounds=1),
    Workload("expiry", QUEUETY, rounds=1, limit_seconds=600),
    Workload("schedules", QUEUETY, rounds=1, limit_seconds=600),
    Workload("remote", POSTGRES_ONLY, cases=("plain", "own-lock", "steps"), rounds=1),
    Workload("trips", POSTGRES_ONLY, rounds=1),
    Workload("vacuum", (*POSTGRES_ONLY, "pgqueuer"), rounds=1),
    Workload("queues", POSTGRES_ONLY, rounds=1),
    Workload("fleet", POSTGRES_ONLY, cases=FLEET_CASES, rounds=1, limit_seconds=600),
    Workload("threads", QUEUETY),
    Workload("straggler", QUEUETY),
    Workload(
        "growth",
        (*QUEUETY, *ON_MYSQL, "queuety-redis"),
        cases=GROWTH_CASES,
        rounds=1,
        limit_seconds=600,
    ),
    Workload("counts", (*QUEUETY, *ON_MYSQL), rounds=1, limit_seconds=600),
    Workload("backlog", QUEUETY, cases=("1x", "10x"), rounds=1),
    Workload("flows", QUEUETY, cases=("1x", "10x"), rounds=1),
    Workload("copy", QUEUETY, cases=("1x", "10x"), rounds=1, limit_seconds=1200),
    Workload("prune", QUEUETY, rounds=1, limit_seconds=1200),
    Workload("soak", POSTGRES_ONLY, rounds=1),
    Workload("idle", QUEUETY, rounds=1),
    Workload("wide", (*QUEUETY, "queuety-redis", "queuety-mariadb"), rounds=1),
    Workload("startup", ("queuety-sqlite",)),
    Workload("dashboard", QUEUETY, rounds=1, limit_seconds=900),
    Workload("search", QUEUETY, rounds=1, limit_seconds=600),
    Workload("history", QUEUETY, cases=("history-on", "history-off")),
)

# These run only their own workload, so they join after the others have chosen their sides.
_TASK_SIDES = {
    "tasks-celery": SideEntry("celery_tasks", "redis", drain_jobs=3_000),
    "tasks-queuety-postgres": SideEntry("celery_tasks", "postgres", drain_jobs=15_000),
    "tasks-queuety-sqlite": SideEntry("celery_tasks", "sqlite", drain_jobs=15_000),
    "tasks-queuety-redis": SideEntry("celery_tasks", "redis", drain_jobs=15_000),
}
SIDES |= _TASK_SIDES
CANVAS_CASES = ("chains", "one-chain", "chords", "one-chord")
_TASKS = Workload("tasks", tuple(_TASK_SIDES), (*PROCESSES, *CANVAS_CASES, "recycled"), rounds=3)

WORKLOADS = {each.name: each for each in (*_BESIDE_PEERS, *_WITH_PAYLOADS, *_OTHERS, _TASKS)}
GROUPS = {
    "peers": [workload.name for workload in _BESIDE_PEERS],
    "payloads": [workload.name for workload in _WITH_PAYLOADS],
    "all": list(WORKLOADS),
}


def names_of(case: str) -> list[str]:
    """What selects a case: its name or, where that has parts as `order/1-process` does, a part."""
    return [*case.split("/"), case]
