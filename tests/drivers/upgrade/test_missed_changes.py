"""What a process without a plugin did to its jobs under schema 1 is mended once, after the upgrade.

Each test takes away the jobs' record of their plugins, does the damage, and upgrades.
"""

import contextlib

import pytest

from queuety_core import Cell, InvalidState, Query, Queuety
from queuety_durable import child, step, wait_for
from queuety_flows import Batch, Chain, get_flow, results
from queuety_upgrade import MISSED, UNFINISHED, convert_data
from support.scripted import drain, nothing, push, scripted


@pytest.fixture
def app(sql_url):
    with Queuety(sql_url) as app:
        yield app


@pytest.fixture
def bare(sql_url):
    settings = {"disable_plugins": ["flows", "durable"]}
    with contextlib.closing(Queuety(sql_url, settings=settings)) as bare:
        yield bare


def forget_needs(app):
    with app.driver.transaction() as store:
        rows = store.select(Query(), lock="wait")
        store.update(["options_json"], [(row.id, None) for row in rows])


def upgrade(app):
    app.driver.write_cells([Cell(UNFINISHED, "{}")])
    convert_data(app.driver.transaction, "the test's database")


def finish(app):
    """Each call of `process_next` sees to the timers, which may make further jobs ready."""
    drain(app)
    drain(app)
    assert app.driver.scan_cells(MISSED, limit=1) == []


def reserving(app, undone):
    id = push(app, lambda: (step("seat", nothing, undo=lambda _: undone.append(1)), wait_for("go")))
    app.process_next()
    return id


def test_sound_work_gets_its_record_and_no_timer(app, bare):
    durable = reserving(app, [])
    push(app, lambda: child("c", Batch([scripted(nothing, [])], then=scripted(nothing, []))))
    app.process_next()
    push(app, lambda: child("c", scripted(nothing, [])), priority=1)
    app.process_next()
    plain = push(app, nothing, delay=100, meta={"flow": "ours", "flow_part": 1})
    before = {row.id: row.options for row in app.select(Query())}
    forget_needs(app)
    upgrade(app)

    assert {row.id: row.options for row in app.select(Query())} == before
    assert app.driver.scan_cells(MISSED, limit=1) == []
    bare.cancel(plain)
    with pytest.raises(InvalidState, match="durable"):
        bare.cancel(durable)


def test_a_chain_goes_on_with_the_result_of_a_member_that_ended_unseen(app, bare, caplog):
    flow = Chain(scripted(lambda: "a", []), scripted(results, [])).dispatch()
    forget_needs(app)
    assert drain(bare) == 1
    upgrade(app)
    finish(app)

    assert (app.get(2).result, get_flow(app, flow).state) == (["a"], "done")
    assert caplog.text.count("Mended") == 1


def test_a_worker_without_the_plugin_leaves_the_timer(app, bare):
    Chain(scripted(nothing, []), scripted(nothing, [])).dispatch()
    forget_needs(app)
    drain(bare)
    upgrade(app)
    drain(bare)
    assert len(app.driver.scan_cells(MISSED, limit=9)) == 1


@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_a_member_that_was_stopped_unseen_cancels_what_waited(app, bare, action):
    flow = Chain(scripted(nothing, []), scripted(nothing, [])).dispatch()
    forget_needs(app)
    getattr(bare, action)(1)
    upgrade(app)
    finish(app)
    assert (app.get(2).state, get_flow(app, flow).cancelled) == ("cancelled", 2)


@pytest.mark.parametrize("runs_first", [False, True])
def test_a_member_that_was_retried_unseen_reopens_its_flow(app, bare, runs_first):
    flow = Chain(scripted(nothing, []), scripted(nothing, [])).dispatch()
    app.cancel(1)
    forget_needs(app)
    bare.retry(1)
    if runs_first:
        drain(bare)
    upgrade(app)
    finish(app)
    assert get_flow(app, flow).done == 2


def test_jobs_that_were_deleted_unseen_leave_no_cell(app, bare):
    reserving(app, [])
    Chain(scripted(nothing, []), scripted(nothing, [])).dispatch()
    forget_needs(app)
    bare.delete_many(state="pending")
    upgrade(app)
    finish(app)
    assert app.scan("flows:") == app.scan("durable:") == {}


def test_a_job_that_was_cancelled_unseen_is_undone_once(app, bare):
    id = reserving(app, undone := [])
    forget_needs(app)
    bare.cancel(id)
    upgrade(app)
    finish(app)
    assert undone == [1]


def test_a_job_stops_waiting_for_an_undo_job_that_was_deleted_unseen(app, bare):
    app.cancel(id := reserving(app, []))
    app.retry(id)
    forget_needs(app)
    bare.delete(id + 1)
    assert "to undo its steps" in app.why(id)
    upgrade(app)
    finish(app)
    assert '"go"' in app.why(id)


@pytest.mark.parametrize("action", ["run", "cancel", "delete"])
def test_a_parent_hears_of_a_child_that_ended_unseen(app, bare, action):
    id = push(app, lambda: child("c", scripted(lambda: "a", [])))
    app.process_next()
    forget_needs(app)
    drain(bare) if action == "run" else getattr(bare, action)(id + 1)
    upgrade(app)
    finish(app)

    parent = app.get(id)
    assert parent.result == "a" if action == "run" else "was cancelled" in parent.error
