"""A parked job's row says what it waits for, and a callback keeps every field of its job."""

from queuety_core import Query, current, job
from queuety_durable import child, sleep, wait_for
from queuety_flows import Batch, Chain, retry_flow
from support.scripted import drain, nothing, push, raising, scripted


def waits(app):
    rows = app.driver.select(Query(statuses=["delayed", "waiting"], order="id"), bodies=False)
    return [row.waits_for for row in rows]


def test_sleeps_signals_and_children_each_name_their_kind(app):
    push(app, lambda: sleep("nap", 3600))
    push(app, lambda: wait_for("go", 3600))
    push(app, lambda: child("c", app.prepare(scripted(nothing, []), queue="unserved")))
    drain(app)
    assert waits(app) == ["sleep", "signal", "child"]


def test_a_member_waits_for_its_flow_also_after_a_retry(app):
    flow = Chain(scripted(raising(ValueError()), []), scripted(nothing, [])).dispatch()
    assert waits(app) == ["flow"]
    drain(app)
    retry_flow(app, flow)
    assert waits(app) == ["flow"]


def test_a_callback_keeps_its_group_options_and_marks(app):
    @job(expires=3600)
    def report(title: str, pages: int = 1):
        return current().group

    prepared = app.prepare(report.job("a"), group="acme")
    Batch([scripted(nothing, [])], then=prepared).dispatch()
    app.process_next()
    [row] = app.driver.select(Query(name=prepared.name))

    assert (row.payload_marks, app.get(row.id).options.keys()) == (
        prepared.payload_marks,
        {"expires"},
    )
    assert app.process_next().result == "acme"
