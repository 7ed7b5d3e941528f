"""Whether the dashboard and a bulk retry stay quick on a very big table."""

import time
from http import HTTPStatus

from harness.big_tables import fill, newest_id
from harness.dashboard_server import Dashboard, serving
from harness.sides.queuety import QueuetySide
from harness.timing import warm_up
from harness.traffic import flowing
from harness.trial import Figures

PATHS = (
    "/",
    "/jobs",
    "/jobs?state=failed",
    "/jobs?before={id}",
    "/jobs/{id}",
    "/workers",
    "/api/stats",
)
# The failed jobs are the oldest, so a list of them cannot be found by reading the newest rows.
ROWS = {"failed": 40_000, "done": 1_860_000, "delayed": 100_000}
REQUESTS = 3


def measure(side: QueuetySide) -> Figures:
    for status, count in ROWS.items():
        fill(side.database, side.trial.scaled(count), status)
    side.database.quiesce()
    return _time_pages(side) | _time_retry(side)


def _time_pages(side: QueuetySide) -> Figures:
    deep_id = newest_id(side.database) // 100 + 1
    with serving(side) as web:
        pages = {
            f"`{path}`, ms": max(_get_ms(web, path.format(id=deep_id)) for _ in range(REQUESTS))
            for path in PATHS
        }
    return pages | {"slowest page, ms": max(pages.values())}


def _get_ms(web: Dashboard, path: str) -> float:
    began = time.monotonic()
    if (status := web.get(path).status) != HTTPStatus.OK:
        raise RuntimeError(f"GET {path} answered {status}")
    return 1000 * (time.monotonic() - began)


def _time_retry(side: QueuetySide) -> Figures:
    with side.workers(1) as workers:
        warm_up(side, workers)
        with flowing(side, workers) as traffic:
            workers.wait_until(lambda: traffic.started, "traffic to flow")
            began = time.monotonic()
            side.app.retry_many(state="failed")
            seconds, stall = time.monotonic() - began, traffic.longest_stall
    if side.app.jobs(state="failed", limit=1):
        raise RuntimeError("retry_many left failed jobs behind")
    return {"retry, s": seconds, "longest stall, s": stall}
