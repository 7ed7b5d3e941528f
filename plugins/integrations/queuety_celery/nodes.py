"""The workers that run tasks, under the names by which Celery's tools know them."""

import contextlib
import itertools
import os
from collections.abc import Generator
from typing import Any, NamedTuple

from celery.utils.nodenames import default_nodename, host_format

from queuety_core import WORKER, DatabaseError, Queuety

_NODE = "celery:node:"
_REFRESH_SECONDS = 60
_KEPT_SECONDS = 86400
"""A node counts only while its worker is listed, so this merely tidies up."""
_MOST_BYTES = 1 << 23
TASK_FIELDS = ("exchange", "routing_key", "rate_limit")


class Node(NamedTuple):
    name: str
    worker_id: str
    worker: dict[str, Any]
    """What the worker says of itself."""
    tasks: dict[str, dict[str, str]]
    queues: list[str]
    pids: list[int]


def node_name(app: Queuety) -> str:
    return str(host_format(default_nodename(app.settings.section("celery").node)))


def live_nodes(app: Queuety) -> list[Node]:
    """Of workers with one name, the oldest keeps it, and the next is as `celery2@host`."""
    workers = {key.removeprefix(WORKER): value for key, value in app.scan(WORKER).items()}
    ids = sorted(workers, key=lambda id: workers[id]["started_at"])
    cells, found = app.read_many(_NODE + id for id in ids), dict[str, Node]()
    for id in ids:
        if cell := cells.get(_NODE + id):
            others = (cell["name"].replace("@", f"{n}@", 1) for n in itertools.count(2))
            name = next(it for it in itertools.chain([cell["name"]], others) if it not in found)
            found[name] = Node(**cell | {"name": name}, worker_id=id, worker=workers[id])
    return list(found.values())


def task_fields(task: Any, names: Any) -> dict[str, str]:
    return {it: str(value) for it in names if (value := getattr(task, it, None)) is not None}


class OwnNode:
    """Describes this worker, from its companion process."""

    def __init__(self, app: Queuety, celery: Any, worker_id: str) -> None:
        self._app, self._key = app, _NODE + worker_id
        tasks = {name: task_fields(it, ("name", *TASK_FIELDS)) for name, it in celery.tasks.items()}
        self._cell = {"name": node_name(app), "tasks": tasks, "queues": list(celery.amqp.queues)}
        with contextlib.suppress(DatabaseError):  # `keep_published` tries again.
            self._publish()

    def keep_published(self) -> Generator[float, None, None]:
        while True:
            self._publish()
            yield _REFRESH_SECONDS

    def _publish(self) -> None:
        cell = self._cell | {"pids": _runner_pids()}
        self._app.transact(
            lambda tx: tx.set(self._key, cell, expires_in=_KEPT_SECONDS, max_bytes=_MOST_BYTES)
        )


def _runner_pids() -> list[int]:
    """Runners are the companion's siblings, or come from its template by way of a parent each."""
    import psutil

    parents = {it.pid: it.info["ppid"] for it in psutil.process_iter(["ppid"])}

    def children(pids: set[int]) -> set[int]:
        return {pid for pid, parent in parents.items() if parent in pids}

    own = {os.getpid()}
    return sorted(children({os.getppid()}) - own | children(children(children(own))))
