"""A process without a plugin leaves the jobs that need it as they are."""

import contextlib

import pytest

from queuety_core import Fail, InvalidState, Query, Queuety
from queuety_durable import child, signal, step, wait_for
from queuety_flows import Batch, Chain, get_flow
from support.clocked import ClockedDatabase
from support.scripted import Held, drain, nothing, push, raising, scripted
from support.scripted import step as claim_on_a_thread


@pytest.fixture
def database():
    return ClockedDatabase()


@pytest.fixture
def full(database):
    return database.open()


def member(app):
    Chain(scripted(nothing, []), scripted(nothing, [])).dispatch()
    return 1


def callback(app):
    Batch([scripted(nothing, [])], then=scripted(nothing, [])).dispatch()
    app.process_next()
    return 2


def stepped(app):
    id = push(app, lambda: (step("a", nothing), step("b", nothing), wait_for("go")))
    app.process_next()
    return id


def signalled(app):
    signal(app, id := push(app, nothing), "go")
    return id


def child_job(app):
    push(app, lambda: child("c", scripted(nothing, [])))
    return app.process_next().id + 1


def child_flows_member(app):
    push(app, lambda: child("c", Batch([scripted(nothing, [])])))
    return app.process_next().id + 1


def child_flows_parent(app):
    return child_flows_member(app) - 1


def undo_job(app):
    push(app, lambda: (step("a", nothing, undo=print), raising(Fail("No."))()))
    return app.process_next().id + 1


@pytest.mark.parametrize(
    ("make", "plugin"),
    [
        (member, "flows"),
        (callback, "flows"),
        (stepped, "durable"),
        (signalled, "durable"),
        (child_job, "durable"),
        (child_flows_member, "durable"),
        (child_flows_member, "flows"),
        (child_flows_parent, "flows"),
        (undo_job, "durable"),
    ],
)
def test_it_refuses_to_cancel_delete_or_retry_and_names_the_plugin(sql_url, make, plugin):
    bare = Queuety(sql_url, settings={"disable_plugins": [plugin]})
    with contextlib.closing(bare), Queuety(sql_url) as app:
        id = make(app)

        def is_refused(action):
            before = app.jobs()
            with pytest.raises(InvalidState, match=f'Job {id} needs the plugin "{plugin}"'):
                action(id)
            assert app.jobs() == before

        is_refused(bare.cancel)
        is_refused(bare.delete)
        app.cancel(id)
        is_refused(bare.retry)
        is_refused(bare.delete)


def test_a_plain_job_records_nothing_and_any_process_may_end_it(database, full):
    id = push(full, nothing)
    assert full.select(Query(ids=[id]))[0].options_json is None
    assert database.open(disable_plugins=["flows", "durable"]).process_next().state == "done"


def test_a_worker_leaves_the_job_for_one_that_has_the_plugin(database, full):
    with full:
        flow = Chain(scripted(nothing, []), scripted(nothing, [])).dispatch()
    left = database.open(disable_plugins=["flows"]).process_next()
    assert (left.state, left.attempts, left.history) == ("pending", 0, ())
    assert 'the plugin "flows"' in full.why(left.id)

    database.now += 15
    drain(full)
    assert get_flow(full, flow).state == "done"


def test_a_job_that_came_to_need_the_plugin_as_it_ran_is_left_to_be_rescued(database, full):
    bare, body = database.open(disable_plugins=["durable"]), Held()
    id = push(full, body)
    claim_on_a_thread(bare)
    signal(full, id, "go")
    full.cancel(id)
    body.let_go(Fail("No."))
    assert full.get(id).state == "processing"

    database.now += 3600
    other = push(full, nothing)
    assert bare.process_next().id == other
    assert full.get(id).state == "processing"
    full.process_next()
    assert full.get(id).state == "cancelled"


def test_other_jobs_expire_beside_one_that_needs_the_plugin(database, full):
    ids = full.push_many([scripted(nothing, []) for _ in "ab"], queue="idle", expires=10)
    signal(full, ids[0], "go")
    database.now += 11
    database.open(disable_plugins=["durable"]).process_next()
    assert [full.get(id).state for id in ids] == ["pending", "cancelled"]

    database.now += 2
    full.process_next()
    assert full.get(ids[0]).state == "cancelled"


def expiring_job(app):
    return push(app, nothing, queue="idle", expires=10)


def child_with_a_timeout(app):
    push(app, lambda: child("c", scripted(nothing, []), timeout=10))
    return app.process_next().id + 1


@pytest.mark.parametrize(
    ("make", "plugin"), [(expiring_job, "expiry"), (child_with_a_timeout, "durable")]
)
def test_a_worker_leaves_a_timer_for_one_that_has_the_plugin(database, full, make, plugin):
    id = make(full)
    database.now += 11
    database.open(disable_plugins=[plugin]).process_next("other")
    assert full.get(id).state == "pending"

    database.now += 1
    full.process_next("other")
    assert full.get(id).state == "cancelled"


def test_the_record_outlasts_a_change_of_the_jobs_options(database, full):
    id = push(full, nothing, unique="key", debounce=10, expires=100)
    signal(full, id, "go")
    full.transact(lambda tx: tx.update({id: {"options_json": None}}))
    with pytest.raises(InvalidState, match="durable"):
        database.open(disable_plugins=["durable"]).cancel(id)
