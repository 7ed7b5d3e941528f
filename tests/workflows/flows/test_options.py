"""A flow passes a group, and the options that plugins declare, on to its jobs."""

import pytest

from queuety_core import InvalidArgument, job
from queuety_flows import Batch, Chain, flow_jobs, get_flow
from support.flow_jobs import callbacks, drain, step, steps


@job(unique=True, debounce=5)
def reindex():
    pass


def test_members_and_callbacks_take_the_group_unless_prepared_with_their_own(app):
    prepared = [app.prepare(step("p")), app.prepare(step("q"), group="own")]
    Chain(step("a"), Batch(prepared, then=step("inner")), **callbacks()).dispatch(group=7)
    drain(app)
    groups = {job.payload["label"]: job.group for job in app.jobs()}
    assert groups == {**dict.fromkeys(["a", "p", "inner", "then", "always"], "7"), "q": "own"}


def test_members_expire_counting_from_their_turn_and_catch_still_runs(queuety):
    app, unserved = queuety.app, {"queue": "unserved"}
    last = app.prepare(step("b"), expires=60, **unserved)
    id = Chain(app.prepare(step("a"), delay=100), last, **callbacks()).dispatch()
    queuety.advance(159, "default")
    assert get_flow(app, id).remaining == 1
    queuety.advance(5, "default")
    assert "It expired" in flow_jobs(app, id)[1].reason

    id = Batch(steps("cd"), catch=step("catch")).dispatch(expires=30, **unserved)
    queuety.advance(3600, "default")
    assert get_flow(app, id).cancelled == 2
    assert [job.state for job in queuety.drain()] == ["done"]


@pytest.mark.parametrize(
    ("flow", "options", "words"),
    [
        (Batch(steps("a")), {"expirse": 5}, 'Did you mean "expires"'),
        (Batch(steps("a")), {"delay": 5}, 'no option "delay"'),
        (Batch(steps("a")), {"expires": -1}, "expires"),
        (Batch(steps("a")), {"group": ""}, "group"),
        (Batch(steps("a")), {"debounce": 5, "unique": True}, "needs a key"),
        (Batch(steps("a"), then=reindex.job()), {"unique": True}, "needs a key"),
    ],
)
def test_an_option_that_cannot_work_is_refused_at_dispatch(memory, flow, options, words):
    with pytest.raises(InvalidArgument, match=words):
        flow.dispatch(**options)
    assert memory.jobs() == []


def test_a_prepared_callback_that_needs_its_key_is_refused_at_dispatch(memory):
    with pytest.raises(InvalidArgument, match="needs a key"):
        Batch(steps("a"), then=memory.prepare(reindex.job())).dispatch()
