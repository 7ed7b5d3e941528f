"""Each feature's time for one item, at a small and a large size."""

import itertools
import os
import secrets
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import django
import psutil

from harness import wide_jobs
from harness.dashboard_server import serving
from harness.processes import cpu_seconds_of
from harness.sides.queuety import QueuetySide
from harness.trial import Figures
from harness.wide_cases import CASES, JOINED, PATIENCE, SERVED, Case, Scene
from queuety import Queuety

NewScene = Callable[[int], Scene]


def measure(side: QueuetySide) -> Figures:
    figures: Figures = {}
    with staged(side) as new_scene:
        for name, case in CASES.items():
            if name not in JOINED or not side.trial.url.startswith("redis"):
                case.setup(new_scene(2))()  # The first use imports and compiles.
                for size in map(side.trial.scaled, case.sizes):
                    label = f"{name}, {size:,}"
                    wall, cpu = per_item(case, new_scene(size))
                    figures |= {f"{label}, µs": wall, f"{label}, CPU µs": cpu}
        return figures | {"result, after the job's end, ms": lateness_ms(new_scene(1).app)}


@contextmanager
def staged(side: QueuetySide) -> Iterator[NewScene]:
    """Start a worker and the dashboard, and set Django up, all on the trial's store."""
    side.imports = wide_jobs.__name__
    os.environ |= {
        "QUEUETY_URL": side.trial.url,
        "QUEUETY_ENCRYPTION__KEYS": secrets.token_urlsafe(48),
        "QUEUETY_LOGS__STORE": "true",
        "QUEUETY_REDIS__ACCEPT_LOSS": "true",
        "DJANGO_SETTINGS_MODULE": "harness.sides.django_project",
    }
    django.setup()
    del os.environ["DJANGO_SETTINGS_MODULE"]
    app, queues = Queuety(side.trial.url), (f"queue-{n}" for n in itertools.count())
    side.resources.callback(app.close)
    with side.workers(1, threads=4, queues=[SERVED]), serving(side) as web:
        yield lambda size: Scene(app, web, next(queues), size)


def per_item(case: Case, scene: Scene) -> tuple[float, float]:
    """The microseconds that pass, and those of CPU here, in the worker and in the dashboard."""
    work, others = case.setup(scene), psutil.Process().children(recursive=True)
    theirs = partial(cpu_seconds_of, others)
    cpu = theirs() + time.process_time()
    began = time.perf_counter()
    work()
    wall = time.perf_counter() - began
    cpu = time.process_time() + theirs() - cpu
    items = case.calls or scene.size
    return 1e6 * wall / items, 1e6 * cpu / items


def lateness_ms(app: Queuety) -> float:
    """The mean time from a job's ending until its waiter, who has waited a while, goes on."""
    late = []
    for n in range(8):
        id = app.push(wide_jobs.plain.job(n), queue=SERVED, delay=0.3 + n / 80)
        id.result(PATIENCE)
        now, ended = app.now(), app.get(id).finished_at
        late.append(now - (ended.timestamp() if ended else now))
    return 1000 * statistics.mean(late)
