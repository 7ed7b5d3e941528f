"""A worker can claim again a job that was taken from it, and then settle both runs at once."""

import pytest

from queuety_core import Query, Queuety, hookimpl
from queuety_core.model.outcomes import Outcome
from queuety_core.storage import maintenance
from queuety_core.storage.settling import settle


class Endings:
    def __init__(self):
        self.states = []

    @hookimpl
    def queuety_jobs_ended(self, jobs):
        self.states.extend(job.state for job in jobs)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("ending", ["done", "cancelled"])
def test_the_live_run_decides_and_the_job_ends_once(sqlite_url, ending, order):
    endings = Endings()
    with Queuety(sqlite_url, plugins=[endings]) as app:
        app.push("job")
        (stale,) = app.driver.claim("default", 1, 1, "worker", 60)
        maintenance.rescue(app._database, app.driver.now() + 3600)
        (live,) = app.driver.claim("default", 1, 2, "worker", 60)
        runs = [(live, Outcome(ending)), (stale, Outcome("done", result="0"))][::order]
        app._database.transact(lambda unit: settle(unit, runs))
        (row,) = app.driver.select(Query())
    assert (row.status, row.result, endings.states) == (ending, None, [ending])
