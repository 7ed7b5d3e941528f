"""What stored schedules cost an idle worker, and how late they are if all fall due together."""

import itertools
import time
from collections import Counter
from datetime import UTC, datetime

from harness.jobs import Noop
from harness.processes import Family
from harness.sides.queuety import QueuetySide
from harness.stopwatch import have_started, payload, reset
from harness.timing import warm_up
from harness.trial import Figures
from queuety import Queuety, set_schedule

SCHEDULES = 10_000
IDLE_SECONDS = 20
EDIT_GAP_SECONDS = 0.01
FAR_OFF_SECONDS = 86_400


def measure(side: QueuetySide) -> Figures:
    app, tenants = side.app, range(side.trial.scaled(SCHEDULES))
    with side.workers(1) as workers:
        without = _idle_percent(side, workers)
        setting = _set_all(app, tenants, int(time.time()) + FAR_OFF_SECONDS)
        side.database.quiesce()
        stored = _idle_percent(side, workers)

        # Leave time to move them all to one second, going by how long it took to set them.
        tick = int(time.time() + 2 * setting + 3)
        reset(tenants)
        _set_all(app, tenants, tick)
        if time.time() > tick:
            raise RuntimeError("the tick came before every schedule was set")
        time.sleep(max(tick - time.time() - 0.5, 0))
        edits = itertools.count(1)

        def have_run_despite_an_edit() -> bool:
            edit = next(edits)
            _set(app, edit * 37 % len(tenants), tick, template=f"edit {edit}")
            return have_started(tenants)

        workers.wait_until(have_run_despite_an_edit, "every run", every=EDIT_GAP_SECONDS)

    runs = [job for job in app.jobs(limit=3 * len(tenants)) if "schedule" in job.meta]
    if Counter(job.payload["n"] for job in runs) != Counter(tenants):
        raise RuntimeError("a schedule was not pushed exactly once")
    return {
        "sets/s": len(tenants) / setting,
        "% of a core, idle with none": without,
        "% of a core, idle with all": stored,
        "last push after the tick, s": max(job.created_at.timestamp() for job in runs) - tick,
    }


def _set(app: Queuety, tenant: int, tick: int, template: str = "reminder") -> None:
    cron = f"{datetime.fromtimestamp(tick, UTC):%S %M %H %d %m} *"
    job = Noop(**payload(tenant) | {"template": template})
    set_schedule(app, f"tenant-{tenant}", job, cron=cron)


def _set_all(app: Queuety, tenants: range, tick: int) -> float:
    """Return the seconds that it took."""
    began = time.monotonic()
    for tenant in tenants:
        _set(app, tenant, tick)
    return time.monotonic() - began


def _idle_percent(side: QueuetySide, workers: Family) -> float:
    seconds = max(1, IDLE_SECONDS * side.trial.scale)
    warm_up(side, workers)
    before = workers.cpu_seconds()
    time.sleep(seconds)
    return 100 * (workers.cpu_seconds() - before) / seconds
