"""What a retry of a failure needs is kept as long as the failure."""

import random

import pytest

from queuety_core import Queuety, hookimpl, job
from queuety_durable import child
from queuety_engine import maintenance
from queuety_engine.sweeps import new_sweeps
from queuety_flows import Batch, Chain, get_flow, retry_flow
from support.waiting import until

ran, broken = [], set()


@job(max_attempts=1)
def task(name: str):
    assert name not in broken
    ran.append(name)


@job
def parent():
    child("order", Chain(task.job("charge"), task.job("ship")))


@pytest.fixture(autouse=True)
def _fresh():
    ran.clear()
    broken.clear()


def work(app):
    while app.process_next():
        pass


def prune(app, sweeps=None, most=1000):
    """Prune as if every job that has ended were past its retention."""
    now, sweeps = app.driver.now(), sweeps or new_sweeps(3600)
    until(lambda: app.driver.now() > now + 0.002)
    for _ in range(1000):
        if not maintenance.prune(app, 0.001, most, sweeps=sweeps):
            return
    pytest.fail("Pruning never caught up.")


def test_a_failed_flow_is_kept_whole_until_it_has_succeeded(app):
    broken.add("charge")
    flow = Chain(*map(task.job, ["reserve", "charge", "ship"])).dispatch()
    task.dispatch("other")
    work(app)
    prune(app)
    assert [record.state for record in app.jobs()] == ["cancelled", "failed", "done"]
    broken.clear()
    retry_flow(app, flow)
    work(app)
    assert (get_flow(app, flow).state, ran[-2:]) == ("done", ["charge", "ship"])
    prune(app)
    assert app.jobs() == []


def test_the_others_go_once_the_last_failure_is_deleted(app):
    broken.update("ab")
    Batch([*map(task.job, "cab")]).dispatch()
    work(app)
    sweeps = new_sweeps(0.001)
    for left, failure in zip((2, 0), app.jobs(state="failed"), strict=True):
        prune(app, sweeps)
        app.delete(failure.id)
        prune(app, sweeps)
        assert len(app.jobs()) == left


def test_the_children_of_a_failed_parent_are_kept_so_that_none_runs_twice(app):
    id = parent.dispatch()
    app.process_next()
    app.process_next()
    app.cancel_many(state="pending", name=app.job_type(task).name)
    work(app)
    assert (app.get(id).state, ran) == ("failed", ["charge"])
    prune(app)
    app.retry(id)
    work(app)
    assert (app.get(id).state, ran) == ("done", ["charge", "ship"])
    prune(app)
    assert app.jobs() == []


class Keeper:
    asked = 0

    @hookimpl
    def queuety_jobs_kept(self, jobs):
        self.asked += len(jobs)
        return [job.id for job in jobs if job.name == "kept"]


@pytest.mark.parametrize("store", ["memory", "sqlite", "postgres"])
def test_pruning_gets_past_many_kept_jobs_and_then_leaves_them_unread(request, store):
    keeper, chance = Keeper(), random.Random(1)
    with Queuety(request.getfixturevalue(f"{store}_url"), plugins=[keeper]) as app:
        for size in [1, 45, *[2] * 20, 30, 1]:
            names = chance.choices(["kept", "spare"], [5, 1], k=size)
            jobs = [app.prepare(name, queue=chance.choice("abc")) for name in names]
            app.transact(lambda tx, jobs=jobs: tx.cancel(tx.insert(jobs)))
        kept, sweeps = app.jobs(name="kept", limit=200), new_sweeps(3600)
        prune(app, sweeps, most=8)
        assert app.jobs(limit=200) == kept
        assert keeper.asked < 8 * len(kept)
        keeper.asked = 0
        app.cancel(app.push("spare"))
        prune(app, sweeps, most=8)
        assert (keeper.asked, app.jobs(name="spare")) == (1, [])
