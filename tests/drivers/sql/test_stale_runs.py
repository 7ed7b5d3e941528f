"""A worker can claim again a job that was taken from it, and then hold both claims at once."""

import math
from types import SimpleNamespace

import pytest

from queuety_core import Query, Queuety, RunCounter, hookimpl
from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import ClaimKey
from queuety_engine import Engine, maintenance
from queuety_worker.reporter import Reporter

either_order = pytest.mark.parametrize("order", [1, -1])


class Endings:
    def __init__(self):
        self.states = []

    @hookimpl
    def queuety_jobs_ended(self, jobs):
        self.states.extend(job.state for job in jobs)


@pytest.fixture
def scene(sql_url):
    endings, reports, tallies, stopped = Endings(), [], [], []
    with Queuety(sql_url, plugins=[endings]) as app:
        app.push("job")
        observers = [reports.extend, RunCounter(lambda new: tallies.extend(new.values()))]
        engine = Engine(app, stopped.extend, Reporter(observers, app.is_kept).report)
        (stale,) = engine.claim("default", 1)
        maintenance.rescue(app, app.driver.now() + 3600)
        (live,) = engine.claim("default", 1)
        yield SimpleNamespace(
            app=app,
            stale=stale,
            live=live,
            engine=engine,
            stopped=stopped,
            endings=endings.states,
            reports=reports,
            tallies=tallies,
        )


@either_order
@pytest.mark.parametrize("ending", ["done", "cancelled"])
def test_the_live_run_decides_and_the_job_ends_once(scene, ending, order):
    runs = [(scene.live, Outcome(ending)), (scene.stale, Outcome("done", result="0"))]
    scene.engine.settle(runs[::order])
    scene.engine.flush()

    (row,) = scene.app.driver.select(Query())
    assert (row.status, row.result, scene.endings) == (ending, None, [ending])


@either_order
@pytest.mark.parametrize(
    ("live", "seconds"), [(Outcome("done", 1, 3), [2]), (Outcome("returned"), [])]
)
def test_the_stale_run_is_neither_reported_nor_counted(scene, live, seconds, order):
    scene.engine.settle([(scene.live, live), (scene.stale, Outcome("done", 1, 9))][::order])
    scene.engine.flush()

    assert [report.seconds for report in scene.reports] == seconds
    assert [each for tally in scene.tallies for each in tally.seconds] == seconds


@either_order
def test_only_the_live_claim_may_start(scene, order):
    stale, live = [], []
    for claim, answers in [(scene.stale, stale), (scene.live, live)][::order]:
        scene.engine.mark_started(claim, answers.append)
    scene.engine.flush()

    assert stale == [-math.inf]
    assert live[0] > 0


def test_a_heartbeat_stops_the_stale_run_and_renews_the_live_one(scene):
    app = scene.app
    app.driver.amend([], [ClaimKey.of(scene.live)], {"lease_until": 0})

    scene.engine.describe()

    assert scene.stopped == [ClaimKey.of(scene.stale)]
    assert app.driver.select(Query())[0].lease_until > app.driver.now()
