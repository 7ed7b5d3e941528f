"""A parent pushes each child once, waits holding no worker, and learns of every ending."""

import asyncio
import contextlib

import pytest

from queuety_core import Defer, Fail, Skip, current, job
from queuety_durable import ChildFailed, aio, child, is_replaying, sleep, step
from queuety_durable import wait_for as wait_for_signal
from queuety_flows import Batch, Chain, FlowNotFound, cancel_flow, get_flow, list_flows
from support.clocked import drain

ran = []
broken = set()
plans = {}
"""What each `parent` job does, by its name."""


@pytest.fixture(autouse=True)
def _afresh():
    for shared in (ran, broken, plans):
        shared.clear()


@job(name="leaf")
def leaf(label: str):
    ran.append(label)
    if label in broken:
        raise Fail("It broke.")
    if label == "skip":
        raise Skip("Not needed.")
    if label.startswith("stuck"):
        raise Defer(3600)
    return {"object": object(), "none": None, "group": current().group}.get(label, label.upper())


@job(name="only", unique=True)
def only():
    return current().id


@job(name="debounced", unique=True, debounce=5)
def debounced():
    pass


@job(name="parent")
def parent(plan: str):
    return plans[plan]()


def planned(plan):
    plans[name := str(len(plans))] = plan
    return parent.job(name)


def start(plan, **options):
    return planned(plan).dispatch(**options)


def caught(work, **options):
    try:
        return child("c", work, **options)
    except ChildFailed as error:
        return [error.name, error.state, error.job_id, str(error)]


def leaves(labels):
    return [leaf.job(label) for label in labels]


def test_each_child_is_pushed_once_and_gives_its_result(app):
    id = start(lambda: [child(label, leaf.job(label)) for label in ("a", "none", "b")])
    waiting = app.process_next()
    assert (waiting.state, waiting.attempts) == ("pending", 0)
    assert app.why(id).startswith('It is waiting for its child "a" (job 2).')
    drain(app)
    assert (app.get(id).result, ran) == (["A", None, "B"], ["a", "none", "b"])


@pytest.mark.parametrize(
    ("label", "meanwhile", "state", "words"),
    [
        ("bad", None, "failed", "failed. Fail: It broke."),
        ("skip", None, "skipped", "was skipped. leaf: Not needed."),
        ("object", None, "unstored", "its result was not stored"),
        ("a", "cancel", "cancelled", "was cancelled."),
        ("a", "delete", "cancelled", "It was deleted."),
    ],
)
def test_any_other_ending_raises_child_failed(app, label, meanwhile, state, words):
    broken.add("bad")
    id = start(lambda: caught(leaf.job(label)))
    app.process_next()
    if meanwhile:
        getattr(app, meanwhile)(2)
    drain(app)
    *facts, message = app.get(id).result
    assert (facts, words in message) == (["c", state, 2], True)


def test_left_uncaught_it_fails_the_parent_at_once_and_undoes_its_steps(clocked):
    def plan():
        step("one", lambda: 1, undo=ran.append)
        value = child("a", leaf.job("a")) + child("flow", Chain(*leaves("xy")))[0]
        with contextlib.suppress(ChildFailed):
            child("skip", leaf.job("skip"))
        step("two", lambda: 2, undo=lambda _: ran.append(value))
        child("bad", leaf.job("bad"))

    broken.add("bad")
    id = start(plan)
    drain(clocked)
    assert (clocked.get(id).attempts, "ChildFailed" in clocked.get(id).error) == (1, True)
    assert ran == ["a", "x", "y", "skip", "bad", "AY", 1]


def test_an_expired_child_wakes_its_parent(queuety):
    late = queuety.app.prepare(leaf.job("a"), queue="unserved", expires=30)
    id = start(lambda: caught(late))
    queuety.advance(31, "default")
    assert "It expired" in queuety.app.get(id).result[3]


@pytest.mark.parametrize("work", [leaf.job("a"), Batch(leaves("a"))], ids=["job", "flow"])
def test_a_result_outlives_the_child_and_goes_with_the_parent(app, work):
    id = start(lambda: child("c", work), queue="parents")
    app.process_next("parents")
    drain(app)
    assert app.delete_many(state="done") == 1
    assert app.process_next("parents").result in ("A", ["A"])
    app.delete(id)
    assert (app.scan("durable:"), app.scan("flows:")) == ({}, {})


def test_a_flow_gives_what_its_then_would_read(app):
    flows = [Batch(leaves(["a", "skip", "b"])), Chain(*leaves("cd")), Batch([])]
    id = start(lambda: [child(str(n), flow) for n, flow in enumerate(flows)])
    drain(app)
    assert app.get(id).result == [["A", None, "B"], ["D"], []]


@pytest.mark.parametrize(
    ("label", "state"), [("bad", "failed"), ("object", "unstored"), ("stuck", "cancelled")]
)
def test_a_flow_that_does_not_give_its_results_raises(clocked, label, state):
    broken.add("bad")
    id = start(lambda: caught(Batch(leaves(["a", label]))))
    drain(clocked)
    if label == "stuck":
        cancel_flow(clocked, list_flows(clocked)[0].id)
        drain(clocked)
    assert clocked.get(id).result[:3] == ["c", state, None]


def test_children_take_their_parents_group(clocked):
    prepared, other = (clocked.prepare(leaf.job("group"), group=g) for g in (None, "other"))
    works = [leaf.job("group"), prepared, other, Batch([leaf.job("group"), prepared, other])]
    id = start(lambda: [child(str(n), work) for n, work in enumerate(works)], group="acme")
    drain(clocked)
    assert clocked.get(id).result == ["acme", "acme", "other", ["acme", "acme", "other"]]


def test_a_child_is_a_job_of_its_own_though_its_key_is_held(app):
    holder = only.job().dispatch(delay=3600)
    id = start(lambda: child("c", only.job()))
    drain(app)
    assert app.get(id).result not in (None, holder)
    assert app.get(holder).state == "pending"


def test_a_job_with_a_copy_of_a_childs_meta_is_not_taken_for_it(clocked):
    id = start(lambda: child("c", leaf.job("stuck")))
    drain(clocked)
    for meta in (
        clocked.get(2).meta,
        {"durable:parent": 1},
        {"durable:parent": {"job": 1, "name": "\0"}},
    ):
        leaf.job("a").dispatch(meta=meta)
    drain(clocked)
    assert (clocked.get(id).state, clocked.stats().done) == ("pending", 3)


@pytest.mark.parametrize("stop", ["cancel", "delete"])
def test_stopping_a_parent_cancels_its_children_and_theirs(app, stop):
    middle = planned(lambda: child("flow", Chain(*leaves(["a", "stuck", "b"]))))
    id = start(lambda: child("middle", middle))
    drain(app)
    getattr(app, stop)(id)
    assert [j.state for j in app.jobs() if j.id != id] == [*["cancelled"] * 2, "done", "cancelled"]
    assert app.get(2).reason == f"Its parent, job {id}, failed or was cancelled."


@pytest.mark.parametrize("work", [leaf.job("stuck"), Batch(leaves(["stuck"]))], ids=["job", "flow"])
def test_a_timeout_cancels_the_child_even_if_the_parent_cannot_run(queuety, work):
    app, id = queuety.app, start(lambda: caught(work, timeout=60), queue="parents")
    queuety.advance(59)
    assert app.get(2).state == "pending"
    queuety.advance(1, "default")
    assert (app.get(2).state, app.get(id).state) == ("cancelled", "pending")
    queuety.drain()
    assert app.get(id).result[1] == "timed out"


def test_a_parent_times_out_by_itself_if_its_timer_was_lost(database, clocked):
    id = start(lambda: caught(leaf.job("stuck"), timeout=60))
    drain(clocked)
    [timer] = clocked.scan("durable:timeout:")
    clocked.transact(lambda tx: tx.remove(timer))
    database.now += 60
    drain(clocked)
    assert (clocked.get(id).result[1], clocked.get(2).state) == ("timed out", "cancelled")


def test_an_ending_stands_on_later_runs_though_the_child_is_retried(queuety):
    def plan():
        ran.append(caught(leaf.job("bad"), timeout=10)[1])
        sleep("nap", 60)

    broken.add("bad")
    start(plan)
    queuety.drain()
    broken.clear()
    queuety.app.retry(2)
    queuety.advance(60)
    assert ran == ["bad", "failed", "bad", "failed"]


@pytest.mark.parametrize(
    "meanwhile",
    [lambda app: None, lambda app: app.retry(4), lambda app: (app.retry(4), drain(app))],
    ids=["as it was", "child retried", "child done"],
)
@pytest.mark.parametrize("in_flow", [False, True])
def test_a_retried_parent_retries_only_what_did_not_succeed(app, in_flow, meanwhile):
    def plan():
        first = child("a", leaf.job("a"))
        if in_flow:
            return [first, *child("rest", Batch(leaves(["b", "bad"])))]
        return [first, child("b", leaf.job("b")), child("bad", leaf.job("bad"))]

    broken.add("bad")
    id = start(plan)
    drain(app)
    broken.clear()
    ran.clear()
    meanwhile(app)
    app.retry(id)
    drain(app)
    assert (app.get(id).result, ran, len(app.jobs())) == (["A", "B", "BAD"], ["bad"], 4)


@pytest.mark.parametrize("work", [leaf.job("bad"), Batch(leaves(["bad"]))], ids=["job", "flow"])
def test_a_retried_parent_pushes_anew_a_child_that_was_deleted(clocked, work):
    broken.add("bad")
    id = start(lambda: child("c", work))
    drain(clocked)
    old = list_flows(clocked)
    broken.clear()
    clocked.delete(2)
    clocked.retry(id)
    drain(clocked)
    assert clocked.get(id).result in ("BAD", ["BAD"])
    for flow in old:
        with pytest.raises(FlowNotFound):
            get_flow(clocked, flow.id)


def test_a_parent_retried_before_its_child_has_stopped_gets_the_child_run_again(clocked):
    def slow():
        if not ran:
            ran.append("first run")
            clocked.cancel(id)
            clocked.retry(id)
            clocked.process_next("parents")
            raise Defer(0)
        return "second run"

    work = planned(slow)
    id = start(lambda: child("c", work), queue="parents")
    for queue in ["parents", "default"] * 2 + ["parents"]:
        assert clocked.process_next(queue)
    assert (clocked.get(id).result, len(clocked.jobs())) == ("second run", 2)


def test_children_awaited_side_by_side_are_all_pushed_by_the_first_run(app):
    async def plan():
        return await asyncio.gather(*(aio.child(str(n), leaf.job(str(n))) for n in range(20)))

    id = start(plan)
    app.process_next()
    assert app.stats().pending == 21
    drain(app)
    assert app.get(id).result == sorted(ran, key=int) == [str(n) for n in range(20)]


def test_a_parent_that_fails_cancels_the_children_that_it_no_longer_waits_for(clocked):
    async def plan():
        await aio.step("one", lambda: 1, undo=ran.append)
        with contextlib.suppress(BaseException):
            await aio.child("c", leaf.job("stuck"))
        raise Fail("No.")

    start(plan)
    drain(clocked)
    assert (clocked.get(2).state, ran) == ("cancelled", [1])


def test_code_up_to_a_child_is_a_replay_on_the_runs_that_follow(clocked):
    def plan():
        for name in "ab":
            ran.append(is_replaying())
            child(name, only.job())
        ran.append(is_replaying())

    start(plan)
    drain(clocked)
    assert ran == [False, True, False, True, True, False]


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (lambda: child("c", leaves("ab")), "give Batch(jobs)"),
        (lambda: child("c", 7), "int is not a job"),
        (lambda: child("c", leaf.job("a"), timeout=-1), "timeout"),
        (lambda: child("c", debounced.job()), "needs a key"),
        (lambda: step("s", lambda: child("c", leaf.job("a"))), 'inside the step "s"'),
    ],
)
def test_a_mistake_fails_the_parent_at_once_and_pushes_nothing(clocked, plan, words):
    start(plan)
    failed = clocked.process_next()
    assert (failed.state, words in failed.error, len(clocked.jobs())) == ("failed", True, 1)


def test_a_child_and_a_signal_may_share_a_name_but_two_children_may_not(clocked):
    id = start(lambda: [child("c", leaf.job(label)) for label in "ab"])
    other = start(lambda: [child("c", leaf.job("c")), wait_for_signal("c")])
    drain(clocked)
    assert "used twice" in clocked.get(id).error
    assert 'the signal "c"' in clocked.why(other)
