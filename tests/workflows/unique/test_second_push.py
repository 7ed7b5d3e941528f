"""What becomes of a push whose key is held, for each state of the holder."""

import pytest

from queuety_core import Fail, InvalidArgument, InvalidState, Queuety, Wait, current, job
from queuety_durable import sleep, step
from queuety_rate_limited import RateLimited
from queuety_schedule import run_now, set_schedule
from queuety_unique_job import UniqueJob
from support.clocked import ClockedDatabase
from support.databases import engine_for
from support.scripted import drain, nothing, push, raising, run


@job(name="unique.sync", unique=True)
def sync(account: int = 0):
    return account


@job(name="unique.limited", middleware=[RateLimited(1, 100)])
def limited(text: str):
    return text


def test_pushes_during_a_run_get_one_further_run_after_it(app):
    def body():
        later = {push(app, lambda n=n: n, UniqueJob(), unique="key") for n in (1, 2, 3)}
        return len(later), later.pop() != current().id, app.process_next()

    assert run(app, body, UniqueJob(), unique="key").result == [1, True, None]
    assert app.process_next().result == 1
    assert app.process_next() is None and app.scan("unique:") == {}


def test_a_push_until_ended_is_merged_into_a_running_job(app):
    terms = {"unique": "key", "unique_until": "ended"}
    first = run(app, lambda: push(app, nothing, **terms), **terms)

    assert first.result == first.id and app.process_next() is None


@pytest.mark.parametrize("until", [None, "ended", "started"])
def test_a_job_that_is_being_cancelled_takes_no_push(app, until):
    terms, pushed = {"unique": "key", "unique_until": until}, []

    def body():
        app.cancel(current().id)
        pushed.append(push(app, lambda: "second", **terms))

    run(app, body, **terms)

    assert app.process_next().id == pushed[0] and app.get(pushed[0]).result == "second"


@pytest.mark.parametrize("until", [None, "ended"])
def test_a_job_that_has_expired_takes_no_push(until):
    database = ClockedDatabase()
    app = database.open()
    first = app.push(sync.job(), expires=1, unique_until=until)
    database.now += 2
    second = app.push(sync.job(), expires=1, unique_until=until)

    assert "expired" in app.get(first).reason
    assert app.process_next().id == second and app.get(second).state == "done"


@pytest.mark.parametrize("delays", [(100, 10), (10, 100), (100, None)])
def test_a_merged_job_is_due_at_the_earlier_time(queuety, delays):
    start = queuety.now
    assert len({sync.job().dispatch(delay=delay) for delay in delays}) == 1

    [done] = queuety.advance(100)
    assert (done.available_at - start).total_seconds() == min(d or 0 for d in delays)


@pytest.mark.parametrize("debounce", [None, 0])
@pytest.mark.parametrize("expiries", [(5, 50), (50, 5), (5, None), (None, 5)])
def test_a_merged_job_expires_at_the_later_time(queuety, expiries, debounce):
    queuety.app.pause("default")
    [merged] = {sync.job().dispatch(expires=seconds, debounce=debounce) for seconds in expiries}

    queuety.advance(49)
    assert queuety.app.get(merged).state == "pending"
    queuety.advance(1)
    assert queuety.app.get(merged).state == ("pending" if None in expiries else "cancelled")


def test_a_job_at_a_limit_takes_the_push_and_its_expiry(queuety):
    terms = {"unique": "doc", "debounce": 0, "expires": 60}
    limited.dispatch("other")
    first = limited.job("old").dispatch(**terms)
    queuety.advance(50)

    assert limited.job("new").dispatch(**terms) == first
    assert [done.result for done in queuety.advance(51)] == ["new"]


@pytest.mark.parametrize(
    "body", [raising(ValueError()), lambda: sleep("nap", 100), raising(Wait("gate", "Closed."))]
)
def test_a_push_waits_for_a_job_that_has_run_in_part(app, body):
    first = run(app, body, unique="key", max_attempts=2)
    second = push(app, nothing, unique="key")

    assert f"waiting for job {first.id}" in app.why(second)
    app.cancel(first.id)
    assert app.process_next().id == second


def test_a_key_belongs_to_a_jobs_name(app):
    pairs = [("a", "b:c"), ("a:b", "c"), ("a", "c"), ("n" * 255, "k" * 255)]

    assert len({app.push(name, unique=key, debounce=1) for name, key in pairs * 2}) == 4


def test_a_merged_push_leaves_the_job_its_payload_queue_priority_and_group(app):
    first = app.push(sync.job(1), unique="key", group="a")

    assert app.push(sync.job(2), unique="key", queue="other", priority=9, group="b") == first
    done = app.process_next()
    assert (done.result, done.priority, done.group) == (1, 0, "a")


def test_a_batch_is_stored_as_if_pushed_one_by_one(app):
    terms = [(1, 100), (2, None), (1, 100), (1, None), (2, 100)]
    jobs = [app.prepare(sync.job(account), delay=delay) for account, delay in terms]

    ids = app.transact(lambda tx: tx.insert([*jobs, app.prepare(sync.job(3), unique=False)]))

    assert [app.get(each).payload["account"] for each in ids] == [1, 2, 1, 1, 2, 3]
    assert {type(each) for each in ids} == {int} and drain(app) == 3


@pytest.mark.parametrize("is_pushed_during_undo", [False, True])
def test_an_undo_keeps_its_jobs_place(app, is_pushed_during_undo):
    order = []

    def push_newer():
        push(app, lambda: order.append("new"), unique="key", priority=9)

    def undo(_):
        if is_pushed_during_undo:
            push_newer()
        assert app.process_next() is None
        order.append("undo")

    def body():
        step("write", nothing if is_pushed_during_undo else push_newer, undo=undo)
        raise Fail("no")

    run(app, body, unique="key")
    drain(app)

    assert order == ["undo", "new"]


def test_a_cancelled_job_that_was_waiting_returns_to_the_line_at_a_retry(app):
    first = run(app, lambda: sleep("nap", 100), unique="key").id
    app.cancel(second := push(app, nothing, unique="key"))
    app.retry(second)
    assert app.process_next() is None

    app.cancel(first)
    with pytest.raises(InvalidState, match=f"job {second} holds its key"):
        app.retry(first)
    assert app.process_next().id == second


def test_a_schedule_that_fires_while_its_job_runs_gets_a_further_run(app):
    @job(name="unique.tick", unique=True)
    def tick():
        return len(app.jobs()) == 1 and run_now(app, "tick")

    set_schedule(app, "tick", tick.job(), every=3600, overlap="allow")
    run_now(app, "tick")

    assert app.process_next().result == app.process_next().id


def test_a_job_cannot_start_before_a_push_that_it_took_has_committed(postgres_url):
    with Queuety(postgres_url) as app, engine_for(postgres_url).connect() as connection:
        first = app.push(sync.job())
        assert app.push(sync.job(), connection=connection) == first
        assert app.process_next() is None
        connection.commit()
        assert app.process_next().id == first


def test_a_process_without_the_plugin_refuses_the_option_and_strands_no_job():
    database = ClockedDatabase()
    app, without = database.open(), database.open(disable_plugins=["unique"])
    with pytest.raises(InvalidArgument, match="unique"):
        without.push(sync.job())
    first = run(app, lambda: sleep("nap", 1000), unique="key").id
    second = push(app, nothing, unique="key")

    without.cancel(first)
    database.now += 61
    assert without.process_next() is None
    database.now += 1

    assert app.process_next().id == second
