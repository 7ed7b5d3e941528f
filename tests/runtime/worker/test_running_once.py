import time
from collections import Counter

import pytest

from queuety_core import Queuety
from queuety_core.model.outcomes import Outcome
from queuety_engine import maintenance
from support.waiting import until
from support.workers import outcomes


@pytest.mark.slow
def test_a_job_that_holds_the_gil_for_many_leases_runs_once(sqlite_project):
    project = sqlite_project
    project.define("""
        import ctypes

        @job
        def hold_the_gil():
            note("started")
            ctypes.PyDLL(None).sleep(7)
    """)
    project.configure(lease=2)
    for worker in [project.work(), project.work()]:
        worker.ready()

    done = project.wait(project.push("hold_the_gil"))

    assert outcomes(done) == ["done"]
    assert (done.finished_at - done.started_at).total_seconds() > 3 * 2
    assert len(project.events("started")) == 1


@pytest.mark.slow
def test_eight_workers_on_one_sqlite_file_run_each_job_once(sqlite_project):
    project = sqlite_project
    project.define("""
        @job
        def numbered(number: int):
            note("ran", number=number)
            time.sleep(0.005)
    """)
    project.configure(lease=60)
    workers = [project.work() for _ in range(8)]
    for worker in workers:
        worker.ready()

    project.push_many("numbered", [{"number": number} for number in range(2000)])
    until(lambda: project.app.stats().done == 2000)
    for worker in workers:
        worker.terminate()
    assert [worker.wait(60) for worker in workers] == [0] * 8
    events = project.events("ran")

    assert Counter(event["number"] for event in events) == Counter(range(2000))
    assert len({event["pid"] for event in events}) > 1


@pytest.fixture
def lapsed(sql_url):
    """An app, and a claim whose lease has run out."""
    with Queuety(sql_url) as app:
        app.push("jobs.slow")
        (claim,) = app.driver.claim("default", 1, 7, "late worker", 0.001)
        time.sleep(0.01)
        yield app, claim


def finish(tx, claim):
    return tx.settle([(claim, Outcome("done", time.monotonic(), time.monotonic()))])


def test_a_job_that_settles_after_the_rescuer_has_seen_it_stays_settled(lapsed, monkeypatch):
    app, claim = lapsed
    begin, settled = app.driver.transaction, []

    def settle_first(**options):
        monkeypatch.undo()
        settled.append(app.transact(lambda tx: finish(tx, claim)))
        return begin(**options)

    monkeypatch.setattr(app.driver, "transaction", settle_first)

    assert maintenance.rescue(app, app.driver.now()) == []
    assert settled == [{claim.id: "done"}]
    assert outcomes(app.get(claim.id)) == ["done"]


@pytest.mark.parametrize("sql_url", ["postgres"], indirect=True)
def test_a_rescuer_passes_over_a_job_whose_outcome_is_being_committed(lapsed):
    app, claim = lapsed

    def rescue_before_the_commit(tx):
        finish(tx, claim)
        with Queuety(app.settings.url) as rescuer:
            return maintenance.rescue(rescuer, rescuer.driver.now())

    assert app.transact(rescue_before_the_commit) == []
    assert outcomes(app.get(claim.id)) == ["done"]
