"""Whether a search through all payloads shows something soon, and holds up no worker."""

import time
from dataclasses import dataclass
from http import HTTPStatus

from harness.big_tables import fill, newest_id
from harness.dashboard_server import Dashboard, serving
from harness.sides.queuety import QueuetySide
from harness.timing import warm_up
from harness.traffic import flowing
from harness.trial import Figures

ROWS = 1_000_000
RELOAD_SECONDS = 1
# The box at the top of the pages, and the filter for equal values.
PATHS = ("/jobs?q=order-4711", "/jobs?payload=template=order-4711")
WANTED = '{"n": 0, "to": "ada@example.com", "template": "order-4711"}'


@dataclass(frozen=True)
class Timing:
    first_page: float
    whole: float


def measure(side: QueuetySide) -> Figures:
    # The only match is the oldest job, so that each search must read all the others.
    fill(side.database, 1, "done", columns={"payload": WANTED})
    match = newest_id(side.database)
    fill(side.database, side.trial.scaled(ROWS), "done")
    side.database.quiesce()
    with serving(side) as dashboard, side.workers(1) as workers:
        warm_up(side, workers)
        dashboard.get("/")  # A search is typed into a page, so one is open already.
        with flowing(side, workers) as traffic:
            workers.wait_until(lambda: traffic.started, "traffic to flow")
            began, before = time.monotonic(), traffic.started
            timings = [_time_search(dashboard, path, match) for path in PATHS]
            return {
                "matches or progress, s": max(timing.first_page for timing in timings),
                "whole search, s": max(timing.whole for timing in timings),
                "jobs/s meanwhile": (traffic.started - before) / (time.monotonic() - began),
                "longest stall, s": traffic.longest_stall,
            }


def _time_search(dashboard: Dashboard, path: str, match: int) -> Timing:
    """Reload the page as a browser does, until it lists the job."""
    began = time.monotonic()
    page = dashboard.get(path)
    first_page = time.monotonic() - began
    while page.status == HTTPStatus.ACCEPTED:
        if "% searched" not in page.text:
            raise RuntimeError(f"GET {path} showed neither its matches nor its progress")
        time.sleep(RELOAD_SECONDS)
        page = dashboard.get(path)
    if f'href="/jobs/{match}"' not in page.text:
        raise RuntimeError(f"GET {path} answered {page.status} without job {match}")
    return Timing(first_page, time.monotonic() - began)
