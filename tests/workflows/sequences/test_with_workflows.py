"""Sequences beside flows, children, undos and schedules."""

import pytest

from queuety import Batch, Chain, Fail, Graph, child, job, retry_flow, set_schedule, step
from support.clocked import drain

ran = []


@job(name="sequences.free", max_attempts=1)
def free(label: str, fails: bool = False):
    ran.append(label)
    if fails and ran.count(label) == 1:
        raise Fail()


@job(name="sequences.keyed", sequence="k", max_attempts=1)
def keyed(label: str, fails: bool = False):
    free(label, fails)


@job(name="sequences.parent", max_attempts=1)
def parent(kind: str):
    works = {
        "job": keyed.job("child"),
        "flow": Batch([free.job("child"), keyed.job("child")]),
        "grandchild": parent.job("job"),
        "free": free.job("child"),
    }
    child("work", works[kind])
    ran.append("parent")


@job(name="sequences.charge", sequence="k")
def charge():
    step("charge", lambda: 1, undo=lambda _: ran.append("undo"))
    raise Fail()


@pytest.fixture(autouse=True)
def _nothing_has_run():
    ran.clear()


def test_a_member_takes_its_place_when_its_flow_is_dispatched(app):
    Chain(app.prepare(free.job("a"), priority=-1), keyed.job("b"), then=keyed.job("d")).dispatch()
    keyed.dispatch("c")
    drain(app)
    assert (ran, app.scan("sequence:")) == ([*"abcd"], {})


def test_a_member_that_its_flow_releases_still_waits_for_its_turn(app):
    first = app.push(keyed.job("b"), delay=600)
    Chain(free.job("a"), Batch([keyed.job("c"), keyed.job("d")])).dispatch(priority=5)
    drain(app)
    assert ran == ["a"]
    assert f"turn of job {first}" in app.why(app.jobs()[0].id)
    app.run_now(first)
    drain(app)
    assert (ran, app.scan("sequence:")) == ([*"abcd"], {})


def test_a_member_whose_turn_comes_still_waits_for_its_flow(queuety):
    keyed.dispatch("a")
    Chain(queuety.app.prepare(free.job("b"), delay=60), keyed.job("c")).dispatch()
    queuety.advance(60)
    assert ran == [*"abc"]


@pytest.mark.parametrize("whole", [True, False])
def test_a_flow_can_be_retried_in_any_order(app, whole):
    flow = Chain(free.job("a", True), free.job("b"), free.job("c")).dispatch(sequence="k")
    c, _, a = (each.id for each in app.jobs())
    keyed.dispatch("x")
    app.process_next()
    retry_flow(app, flow) if whole else app.transact(lambda tx: tx.retry([a, c]))
    drain(app)
    assert (ran, app.scan("sequence:")) == ([*"axabc"], {})


@pytest.mark.parametrize("kind", ["job", "flow", "grandchild"])
def test_a_child_in_the_sequence_of_a_job_that_waits_for_it_is_refused(app, kind):
    top = app.push(parent.job(kind), sequence="k")
    keyed.dispatch("next")
    drain(app)
    assert f"for ever in its sequence, behind job {top}" in app.get(top).error
    assert (ran, app.stats().pending) == (["next"], 0)


@pytest.mark.parametrize(("kind", "key"), [("free", "k"), ("job", "another")])
def test_a_parent_keeps_its_place_while_it_waits_for_a_child(app, kind, key):
    app.push_many([parent.job(kind), free.job("next")], sequence=key, priority=5)
    drain(app)
    assert ran == ["child", "parent", "next"]


def graph(waits):
    flow = Graph()
    top, aside = flow.add(parent.job("job")), flow.add(free.job("aside"))
    flow.add(keyed.job("later"), after=[flow.add(free.job("x"), after=[top if waits else aside])])
    return flow


@pytest.mark.parametrize(
    "flow",
    [
        Chain(parent.job("job"), free.job("x"), keyed.job("later")),
        Chain(Batch([parent.job("grandchild")]), Batch([free.job("x"), keyed.job("later")])),
        graph(waits=True),
    ],
)
def test_a_child_in_the_sequence_of_a_later_member_of_the_flow_is_refused(queuety, flow):
    flow.dispatch()
    keyed.dispatch("next")
    errors = [each.error for each in queuety.drain() if each.error]
    assert "for ever in its sequence" in errors[0]
    assert (ran[-1], queuety.app.stats().pending) == ("next", 0)


@pytest.mark.parametrize(
    "flow",
    [Batch([parent.job("job"), Chain(free.job("x"), keyed.job("later"))]), graph(waits=False)],
)
def test_a_child_may_stand_behind_a_member_that_does_not_wait_for_it(queuety, flow):
    flow.dispatch()
    queuety.drain()
    assert ran[-3:] == ["later", "child", "parent"]


def test_an_undo_takes_the_place_of_its_job(app):
    charge.dispatch()
    app.push(keyed.job("next"), priority=5)
    drain(app)
    assert (ran, app.scan("sequence:")) == (["undo", "next"], {})


def test_a_schedules_runs_join_their_jobs_sequence(queuety):
    queuety.app.push(keyed.job("first"), delay=150)
    set_schedule(queuety.app, "tick", keyed.job("tick"), every=60, overlap="allow")
    queuety.advance(150)
    assert ran[:3] == ["first", "tick", "tick"]
