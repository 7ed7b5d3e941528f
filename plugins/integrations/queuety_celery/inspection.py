"""What `celery inspect` asks of each worker. It loads no task's serializer but JSON."""

import functools
import types
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from celery.worker import control as celerys
from kombu import Queue
from kombu.utils import json as kombu_json

from queuety_celery import revoking
from queuety_celery.broker import calling_app
from queuety_celery.keys import task_id_of
from queuety_celery.nodes import TASK_FIELDS, Node, live_nodes, task_fields
from queuety_core import JobRow, Query, Queuety

QUESTIONS = (
    *("active", "active_queues", "clock", "conf", "ping", "query_task", "registered", "report"),
    *("reserved", "revoked", "scheduled", "stats"),
)
_READ_AT_ONCE = 200
_TIMER_PRIORITY = 6
"""What Celery reports for every task that has an ETA."""


class Inspection:
    """Has a method for each of the `QUESTIONS`, which returns one node's answer."""

    def __init__(self, app: Queuety) -> None:
        self._app, self._celery = app, calling_app()

    def ping(self, node: Node, **_: Any) -> dict[str, str]:
        return {"ok": "pong"}

    def clock(self, node: Node, **_: Any) -> dict[str, int]:
        return {"clock": int(self._app.now())}

    def conf(self, node: Node, with_defaults: bool = False, **_: Any) -> Any:
        """The caller's own, since a worker's settings may hold secrets, and are not stored."""
        table = celerys.conf(types.SimpleNamespace(app=self._celery), with_defaults)
        return {"include": list(self._celery.conf.include), **table}  # As a worker adds.

    def report(self, node: Node, **_: Any) -> dict[str, str]:
        return {"ok": self._celery.bugreport()}

    def revoked(self, node: Node, **_: Any) -> list[str]:
        return revoking.revoked_ids(self._app)

    def stats(self, node: Node, **_: Any) -> dict[str, Any]:
        now = self._app.now()
        return {
            "pid": node.worker["pid"],
            "uptime": round(now - node.worker["started_at"]) or 1,
            "clock": str(int(now)),
            "broker": {"transport": "queuety"},
            "pool": {"max-concurrency": _concurrency(node), "processes": node.pids},
        }

    def registered(
        self, node: Node, taskinfoitems: Any = None, builtins: bool = False, **_: Any
    ) -> list[str]:
        wanted = [it for it in taskinfoitems or TASK_FIELDS if not it.startswith("_")]
        lines = []
        for name, stored in sorted(node.tasks.items()):
            if builtins or not name.startswith("celery."):
                known = task_fields(self._celery.tasks.get(name), wanted) | stored
                fields = " ".join(f"{it}={known[it]}" for it in wanted if it in known)
                lines.append(f"{name} [{fields}]" if fields else name)
        return lines

    def active_queues(self, node: Node, **_: Any) -> list[dict[str, Any]]:
        known = self._celery.amqp.queues
        # A worker serves "default" for our own jobs, whether or not there are any.
        names = [it for it in node.worker["queues"] if it != "default" or it in node.queues]
        queues = [known.get(name) or Queue(name, routing_key=name) for name in names]
        return [dict(queue.as_dict(recurse=True)) for queue in queues]

    def active(self, node: Node, safe: bool = False, **_: Any) -> list[dict[str, Any]]:
        rows = self._claimed(node)[: _concurrency(node)]
        return [_request(row, node, is_active=True, safe=safe) for row in rows if task_id_of(row)]

    def reserved(self, node: Node, **_: Any) -> list[dict[str, Any]]:
        rows = self._claimed(node)[_concurrency(node) :]
        return [_request(row, node) for row in rows if task_id_of(row)]

    def scheduled(self, node: Node, **_: Any) -> list[dict[str, Any]]:
        """No worker has a delayed task, so the oldest that serves its queue reports it."""
        earlier = self._nodes[: [it.worker_id for it in self._nodes].index(node.worker_id)]
        queues = set(node.worker["queues"]).difference(*(it.worker["queues"] for it in earlier))
        rows = (row for it in queues for row in self._rows(Query(statuses=["delayed"], queue=it)))
        found = [
            {
                "eta": datetime.fromtimestamp(row.available_at, UTC).isoformat(),
                "priority": _TIMER_PRIORITY,
                "request": _request(row, node),
            }
            for row in rows
            if task_id_of(row)
        ]
        return sorted(found, key=lambda each: str(each["eta"]))

    def query_task(self, node: Node, ids: Any = (), **_: Any) -> dict[str, list[Any]]:
        wanted = [ids] if isinstance(ids, str) else ids
        held = {"active": self.active(node), "reserved": self.reserved(node)}
        return {it["id"]: [kind, it] for kind in held for it in held[kind] if it["id"] in wanted}

    @functools.cached_property
    def _nodes(self) -> list[Node]:
        return live_nodes(self._app)

    def _claimed(self, node: Node) -> list[JobRow]:
        """In the order in which they start. Those past the worker's threads were claimed ahead."""
        rows = self._rows(Query(statuses=["processing"], worker=node.worker_id))
        return sorted(rows, key=lambda row: (row.started_at or 0, -row.priority, row.id))

    def _rows(self, query: Query) -> Iterator[JobRow]:
        query = replace(query, order="id", limit=_READ_AT_ONCE)
        while rows := self._app.select(query, bodies=True):
            yield from rows
            query = replace(query, after=rows[-1].id)


def _concurrency(node: Node) -> int:
    return int(node.worker["processes"] * node.worker["threads"])


def _request(
    row: JobRow, node: Node, *, is_active: bool = False, safe: bool = False
) -> dict[str, Any]:
    payload = kombu_json.loads(row.payload)
    headers, properties = payload.get("headers", {}), payload.get("properties", {})
    as_text = safe or "body" in payload
    sent_to = properties.get("delivery_info", {})
    return {
        "id": task_id_of(row),
        "name": row.name,
        "type": row.name,
        "args": headers.get("argsrepr") if as_text else payload.get("args", []),
        "kwargs": headers.get("kwargsrepr") if as_text else payload.get("kwargs", {}),
        "hostname": node.name,
        "time_start": row.started_at if is_active else None,
        "acknowledged": is_active,
        "delivery_info": {
            "exchange": sent_to.get("exchange", ""),
            "routing_key": sent_to.get("routing_key", row.queue),
            "priority": properties.get("priority", 0),
            "redelivered": sent_to.get("redelivered", False),
        },
        "worker_pid": None,
    }
