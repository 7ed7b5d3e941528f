"""A worker can claim again a job that was taken from it, and then hold both claims at once."""

import math
from types import SimpleNamespace

import pytest

from queuety_core import Query, Queuety, RunCounter, hookimpl
from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import ClaimKey
from queuety_core.storage import maintenance
from queuety_worker.reporter import Reporter
from queuety_worker.services.heartbeat import Heartbeat
from queuety_worker.services.service import Outage
from queuety_worker.services.settler import Settler

either_order = pytest.mark.parametrize("order", [1, -1])


class Endings:
    def __init__(self):
        self.states = []

    @hookimpl
    def queuety_jobs_ended(self, jobs):
        self.states.extend(job.state for job in jobs)


@pytest.fixture
def scene(sql_url):
    endings, reports, tallies = Endings(), [], []
    with Queuety(sql_url, plugins=[endings]) as app:
        app.push("job")
        (stale,) = app.driver.claim("default", 1, 1, "worker", 60)
        maintenance.rescue(app._database, app.driver.now() + 3600)
        (live,) = app.driver.claim("default", 1, 2, "worker", 60)
        reporter = Reporter([reports.extend, RunCounter(lambda new: tallies.extend(new.values()))])
        yield SimpleNamespace(
            app=app,
            stale=stale,
            live=live,
            settler=Settler(app._database, Outage(), 60, reporter.report),
            endings=endings.states,
            reports=reports,
            tallies=tallies,
        )


@either_order
@pytest.mark.parametrize("ending", ["done", "cancelled"])
def test_the_live_run_decides_and_the_job_ends_once(scene, ending, order):
    runs = [(scene.live, Outcome(ending)), (scene.stale, Outcome("done", result="0"))]
    scene.settler.settle(runs[::order])
    scene.settler.step()

    (row,) = scene.app.driver.select(Query())
    assert (row.status, row.result, scene.endings) == (ending, None, [ending])


@either_order
@pytest.mark.parametrize(
    ("live", "seconds"), [(Outcome("done", 1, 3), [2]), (Outcome("returned"), [])]
)
def test_the_stale_run_is_neither_reported_nor_counted(scene, live, seconds, order):
    scene.settler.settle([(scene.live, live), (scene.stale, Outcome("done", 1, 9))][::order])
    scene.settler.step()

    assert [report.seconds for report in scene.reports] == seconds
    assert [each for tally in scene.tallies for each in tally.seconds] == seconds


@either_order
def test_only_the_live_claim_may_start(scene, order):
    stale, live = [], []
    for claim, answers in [(scene.stale, stale), (scene.live, live)][::order]:
        scene.settler.mark_started(claim, answers.append)
    scene.settler.step()

    assert stale == [-math.inf]
    assert live[0] > 0


def test_a_heartbeat_stops_the_stale_run_and_renews_the_live_one(scene):
    app, stopped = scene.app, []
    held = {*ClaimKey.of_all([scene.stale, scene.live])}
    app.driver.amend([], [ClaimKey.of(scene.live)], {"lease_until": 0})

    Heartbeat(app._database, app.settings.worker, Outage(), "us", {}, held, stopped.extend).beat()

    assert stopped == [ClaimKey.of(scene.stale)]
    assert app.driver.select(Query())[0].lease_until > app.driver.now()
