"""A process without the plugin changes a job, and a worker that has it makes up for that."""

import contextlib

import pytest

from queuety_core import Queuety, job
from queuety_durable import queuety_chores, queuety_warnings, step, wait_for

undone = []


@job
def reserve(seat: str):
    step("reserve", lambda: seat, undo=undone.append)
    wait_for("paid")


@pytest.fixture
def app(sql_url):
    undone.clear()
    with Queuety(sql_url) as app:
        yield app


@pytest.fixture
def bare(sql_url):
    """An app on the same database, without the plugin."""
    with contextlib.closing(Queuety(sql_url, settings={"disable_plugins": ["durable"]})) as bare:
        yield bare


def repair_and_work(app):
    (chore,) = queuety_chores(app)
    while chore.run():
        pass
    while app.process_next():
        pass


def test_jobs_that_were_cancelled_unseen_are_undone_once(app, bare, monkeypatch, caplog):
    monkeypatch.setattr("queuety_durable.repair._PAGE", 2)
    jobs = [reserve.dispatch(seat) for seat in "abcd"]
    repair_and_work(app)
    assert queuety_warnings(app, False) == []
    bare.cancel_many(ids=jobs[1:])
    assert f"job {jobs[1]} " in queuety_warnings(app, False)[0]

    repair_and_work(app)
    repair_and_work(app)
    assert sorted(undone) == ["b", "c", "d"]
    assert caplog.text.count("Repaired the steps") == 3
    assert queuety_warnings(app, False) == []


def test_a_job_stops_waiting_for_an_undo_job_that_was_deleted_unseen(app, bare):
    id = reserve.dispatch("a")
    app.process_next()
    app.cancel(id)
    app.retry(id)
    assert "to undo its steps" in app.why(id)
    bare.delete(app.jobs(name="queuety:undo")[0].id)

    repair_and_work(app)
    assert '"paid"' in app.why(id)


def test_a_job_that_was_deleted_unseen_leaves_no_cell(app, bare):
    id = reserve.dispatch("a")
    app.process_next()
    bare.delete(id)

    repair_and_work(app)
    assert app.scan("durable:") == {}
