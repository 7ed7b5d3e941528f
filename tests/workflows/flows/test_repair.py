"""A process without the plugin changes a member, and a worker that has it repairs the flow."""

import contextlib

import pytest

from queuety_core import Queuety
from queuety_flows import (
    Batch,
    Chain,
    get_flow,
    list_flows,
    queuety_chores,
    queuety_warnings,
)
from support.flow_jobs import Read, callbacks, drain, failing, ids, step, steps


@pytest.fixture
def app(sql_url):
    with Queuety(sql_url) as app:
        yield app


@pytest.fixture
def bare(sql_url):
    """An app on the same database, without the plugin."""
    with contextlib.closing(Queuety(sql_url, settings={"disable_plugins": ["flows"]})) as bare:
        yield bare


def repair(app):
    """Run the chore through all flows, and return how many calls that took."""
    (chore,) = queuety_chores(app)
    return 1 + sum(1 for _ in iter(chore.run, None))


def test_a_chain_goes_on_with_the_result_of_a_member_that_ended_unseen(app, bare, caplog):
    id = Chain(step("a"), Read(), **callbacks()).dispatch()
    assert (drain(bare), drain(app)) == (["a"], [])
    (warning,) = queuety_warnings(app, False)
    assert id in warning and "disable_plugins" in warning

    repair(app)
    repair(app)
    assert drain(app) == [["A"], "then", "always"]
    assert caplog.text.count(f"Repaired flow {id}") == 1
    assert queuety_warnings(app, False) == []


@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_a_member_that_was_stopped_unseen_cancels_what_waited(app, bare, action):
    id = Chain(*steps("ab"), **callbacks()).dispatch()
    getattr(bare, action)(ids(app)["a"])
    repair(app)

    assert drain(app) == ["catch", "always"]
    assert get_flow(app, id).cancelled == 2


@pytest.mark.parametrize("runs_first", [False, True])
def test_a_member_that_was_retried_unseen_reopens_its_flow(app, bare, runs_first):
    failing.add("skip")
    id = Chain(step("skip"), step("b")).dispatch()
    drain(app)
    failing.clear()
    bare.retry(ids(app)["skip"])
    ran = drain(app) if runs_first else []
    repair(app)

    assert ran + drain(app) == ["skip", "b"]
    assert get_flow(app, id).state == "done"


def test_a_flow_whose_jobs_were_deleted_unseen_leaves_no_cell(app, bare):
    Chain(*steps("ab")).dispatch()
    bare.delete_many(state="pending")
    repair(app)

    assert app.scan("flows:") == {}


def test_repair_reaches_every_flow_a_page_at_a_time(app, bare, monkeypatch):
    monkeypatch.setattr("queuety_flows.repair._PAGE", 2)
    for _ in range(3):
        Batch(steps("abc"), then=step("then")).dispatch()
    drain(bare)

    assert repair(app) >= 5
    assert drain(app) == ["then"] * 3
    assert [flow.done for flow in list_flows(app)] == [3, 3, 3]


def test_sound_flows_are_checked_without_a_transaction(app, monkeypatch):
    failing.add("a")
    Chain(*steps("ab"), **callbacks()).dispatch()
    drain(app)
    Chain(*steps("cd")).dispatch()
    monkeypatch.setattr(app, "transact", lambda work: pytest.fail("It began a transaction."))

    assert (repair(app), queuety_warnings(app, False)) == (1, [])
