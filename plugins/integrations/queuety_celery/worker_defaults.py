"""Turns Celery's settings into defaults for `[worker]`."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any

from celery.app.routes import MapRoute

_A_CENTURY = 100 * 365 * 86400
_THREADED_POOLS = ("thread", "gevent", "eventlet")


def worker_defaults(celery: Any) -> dict[str, Any]:
    conf = celery.conf
    kilobytes = conf.worker_max_memory_per_child
    values = {
        "queues": queue_names(celery),
        "shutdown_grace": _A_CENTURY,
        "max_jobs": conf.worker_max_tasks_per_child,
        "max_memory_mb": kilobytes and math.ceil(int(kilobytes) / 1024),
        **_concurrency(conf),
    }
    return {name: value for name, value in values.items() if value}


def queue_names(celery: Any) -> list[str]:
    """Return each queue that the application names, where that shows without a call's arguments."""
    named = [*celery.amqp.queues, celery.conf.task_default_queue, *_named_elsewhere(celery)]
    return sorted({getattr(queue, "name", queue) for queue in named if queue})


def _named_elsewhere(celery: Any) -> Iterator[Any]:
    for router in celery.amqp.routes:
        if isinstance(router, MapRoute):
            for route in (*router.map.values(), *router.patterns.values()):
                yield route if isinstance(route, str) else dict(route).get("queue")
    for name, task in list(celery.tasks.items()):
        yield getattr(task, "queue", None)
        with contextlib.suppress(Exception):  # A function may need the call's arguments.
            yield celery.amqp.router.route({}, name, task_type=task)["queue"]
    for entry in celery.conf.beat_schedule.values():
        yield (entry.get("options") or {}).get("queue")


def is_prefork(conf: Any) -> bool:
    return not any(name in _pool(conf) for name in ("solo", *_THREADED_POOLS))


def _pool(conf: Any) -> str:
    pool = conf.worker_pool
    return pool if isinstance(pool, str) else str(pool.__module__)


def _concurrency(conf: Any) -> dict[str, Any]:
    kind = _pool(conf)
    count = None if conf.worker_concurrency in ("auto", "0") else conf.worker_concurrency
    if "solo" in kind:
        return {"processes": 1}
    if any(name in kind for name in _THREADED_POOLS):
        return {"processes": 1, "threads": count or os.cpu_count()}
    return {"processes": count}
