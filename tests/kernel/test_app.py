"""Pushing, reading and changing jobs through the app."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from queuety_core import (
    ConfigError,
    Dispatchable,
    Fail,
    InvalidArgument,
    InvalidState,
    PayloadError,
    Queuety,
    QueuetyError,
    State,
    Stats,
    UnknownJob,
    ambient_app,
    current,
    job,
)
from support.waiting import until


class Echo(Dispatchable, name="kernel.Echo"):
    value: int = 0
    error: str = ""

    def handle(self):
        if self.error:
            raise Fail(self.error)
        return self.value


def drain(app, queue="default"):
    return list(iter(lambda: app.process_next(queue), None))


def ids(records):
    return [record.id for record in records]


def test_a_job_is_pushed_as_an_object_a_class_or_a_name(app):
    pushed = [
        app.push(Echo(value=1)),
        app.push(Echo, {"value": 2}),
        app.push("kernel.Echo", {"value": 3}),
        *app.push_many(Echo(value=value) for value in (4, 5)),
        *app.push_many([]),
    ]
    assert [(r.id, r.result) for r in drain(app)] == list(zip(pushed, range(1, 6), strict=True))


def test_push_many_stores_all_or_none(app):
    with pytest.raises(PayloadError):
        app.push_many([Echo(), Echo(value="x")])
    assert app.jobs() == []


def test_higher_priority_runs_first_then_the_oldest(app):
    low, first, high, second = [app.push(Echo(), priority=p) for p in (-1, 0, 5, 0)]
    other = app.push(Echo(), queue="other", priority=9)
    assert ids(drain(app)) == [high, first, second, low]
    assert ids(drain(app, "other")) == [other]


def test_a_delayed_job_waits_for_its_time(app):
    moment = datetime(2100, 1, 2, 3, 4, 5, tzinfo=UTC)
    later, fixed = app.push(Echo(), delay=timedelta(hours=1)), app.push(Echo(), at=moment)
    past = app.push(Echo(), at=datetime(2000, 1, 1, tzinfo=UTC))
    assert app.stats() == Stats(pending=3, ready=1)
    assert ids(drain(app)) == [past]
    assert app.get(fixed).available_at == moment
    assert "delayed until 2100-01-02 03:04:05 UTC" in app.why(fixed)
    with pytest.raises(TimeoutError) as caught:
        app.wait(later, timeout=0.01)
    assert isinstance(caught.value, QueuetyError)
    soon = app.push(Echo(), delay=0.05)
    record = until(app.process_next)
    assert record.id == soon
    assert (record.started_at - record.created_at).total_seconds() >= 0.049


def test_a_paused_queue_takes_pushes_but_starts_nothing(app):
    app.pause("default")
    held, free = app.push(Echo()), app.push(Echo(), queue="other")
    assert (drain(app), ids(drain(app, "other"))) == ([], [free])
    assert "paused" in app.why(held)
    app.resume("default")
    assert 'No worker serves its queue "default"' in app.why(held)
    assert ids(drain(app)) == [held]


def test_a_pending_unique_job_holds_its_key_among_jobs_of_its_name(app):
    @job
    def other(): ...

    first = app.push(Echo(value=1), unique=True)
    assert app.push("kernel.Echo", {"value": "1"}, unique=True, queue="elsewhere") == first
    same, new, repeat = app.push_many([Echo(value=1), Echo(value=2), Echo(value=2)], unique=True)
    assert same == first != new == repeat
    keyed = app.push(Echo(), unique="key")
    assert app.push(other.job(), unique="key") != keyed
    assert len(drain(app)) == 4
    assert app.push(Echo(value=1), unique=True) > keyed


@pytest.mark.parametrize(("until_when", "is_held"), [("ended", True), ("started", False)])
def test_unique_until_says_whether_a_running_job_holds_its_key(app, until_when, is_held):
    @job(unique=True, unique_until=until_when)
    def again():
        return again.dispatch() == current().id

    assert again.dispatch() == again.dispatch()
    assert app.process_next().result is is_held


def test_retry_beside_the_holder_of_the_key_names_it(app):
    failed = app.push(Echo(error="no"), unique="key")
    drain(app)
    holder = app.push(Echo(), unique="key")
    with pytest.raises(InvalidState, match=f"job {holder} holds its key"):
        app.retry(failed)
    assert app.retry_many(state="failed") == 0
    app.cancel(holder)
    assert app.retry_many(ids=[failed, holder]) == 1


def test_jobs_are_listed_newest_first_by_filter_and_page(app):
    done, disk, net = app.push_many([Echo(), Echo(error="disk 100% full"), Echo(error="net")])
    drain(app)
    away = app.push("elsewhere.Job", queue="other")
    assert ids(app.jobs()) == [away, net, disk, done]
    assert ids(app.jobs(limit=2, before=away)) == [net, disk]
    for filters, expected in [
        ({"state": State.FAILED}, [net, disk]),
        ({"state": "pending", "queue": "other"}, [away]),
        ({"name": "kernel.Echo", "ids": [done, away, 2**70]}, [done]),
        ({"error": "%"}, [disk]),
        ({"error": "' OR 1=1 --\0"}, []),
        ({"ids": []}, []),
        ({"since": timedelta(hours=1), "state": "done"}, [done]),
        ({"since": datetime(2100, 1, 1, tzinfo=UTC)}, []),
    ]:
        assert ids(app.jobs(**filters)) == expected, filters
    assert app.stats() == Stats(pending=1, ready=1, done=1, failed=2)
    assert app.stats("other") == Stats(pending=1, ready=1)
    assert [(info.name, info.workers) for info in app.queues()] == [("default", 0), ("other", 0)]


def test_many_jobs_are_changed_in_batches_with_progress(app):
    kept, steps = app.push(Echo(), queue="other"), []
    app.push_many([Echo()] * 600)
    assert app.cancel_many(queue="default", dry_run=True) == 600
    assert app.stats().cancelled == 0
    assert app.cancel_many(queue="default", on_progress=lambda *step: steps.append(step)) == 600
    assert len(steps) > 1
    assert steps[-1] == (600, 600)
    assert app.retry_many(state="cancelled", spread=timedelta(hours=600)) == 600
    last, *_, first = app.jobs(queue="default", limit=600)
    assert round((last.available_at - first.available_at) / timedelta(hours=1)) == 599
    assert app.delete_many(state="failed") == app.delete_many(ids=[]) == 0
    assert app.delete_many(queue="default") == 600
    assert ids(app.jobs()) == [kept]


def test_wait_returns_once_another_thread_has_run_the_job(app):
    job_id = app.push(Echo(value=7))
    app.close()
    thread = threading.Timer(0.05, app.process_next)
    thread.start()
    assert app.wait(job_id, timeout=60).result == 7
    thread.join()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": datetime(2100, 1, 1)}, "no time zone"),
        ({"at": 5}, "must be a datetime"),
        ({"at": datetime(2100, 1, 1, tzinfo=UTC), "delay": 1}, "not both"),
        ({"delay": -1}, "zero or more"),
        ({"delay": float("inf")}, "at most"),
        ({"delay": "5"}, "seconds or a timedelta"),
        ({"dealy": 5}, 'Did you mean "delay"'),
        ({"queue": "a\0"}, "control characters"),
        ({"unique": "k" * 256}, "the limit is 255"),
        ({"max_attempts": 0}, "from 1"),
        ({"payload": {}}, "not with an object"),
    ],
)
def test_a_bad_push_option_stores_nothing(memory, options, message):
    with pytest.raises(InvalidArgument, match=message):
        memory.push(Echo(), **options)
    assert memory.jobs() == []


def test_bad_filters_ids_and_jobs_are_named(memory):
    with pytest.raises(InvalidArgument, match='Did you mean "failed"'):
        memory.delete_many(state="faild")
    with pytest.raises(InvalidArgument, match='Did you mean "state"'):
        memory.delete_many(stat="failed")
    with pytest.raises(InvalidArgument, match="whole number"):
        memory.get("1")
    with pytest.raises(UnknownJob, match="dict is not a job"):
        memory.push({})
    with pytest.raises(InvalidState, match="inside a running job"):
        current()


def test_building_an_app_touches_no_database_and_the_default_one_is_logged(tmp_path, caplog):
    with Queuety() as app:
        assert list(tmp_path.iterdir()) == []
        app.push(Echo())
    assert str(tmp_path / "queuety.db") in caplog.text


def test_dispatch_with_nothing_configured_raises_and_creates_nothing(tmp_path):
    with pytest.raises(ConfigError, match=r"dispatch\(\) has no app"):
        Echo().dispatch()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("source", ["file", "variable"])
def test_dispatch_falls_back_on_the_configuration(tmp_path, monkeypatch, source):
    if source == "file":
        (tmp_path / "queuety.toml").write_text('url = "memory://"')
    else:
        monkeypatch.setenv("QUEUETY_URL", "memory://")
    assert [Echo().dispatch(), Echo().dispatch()] == ids(ambient_app().jobs())[::-1]


def test_dispatch_prefers_the_running_job_then_a_block_then_the_default(monkeypatch):
    @job
    def parent():
        Echo(value=4).dispatch()

    monkeypatch.setenv("QUEUETY_URL", "sqlite:///unused.db")
    default, outer, inner, working = apps = [Queuety("memory://") for _ in range(4)]
    default.set_default()
    with outer:
        with inner:
            Echo(value=3).dispatch()
        working.push(parent.job())
        working.process_next()
        Echo(value=2).dispatch()
    Echo(value=1).dispatch()
    assert [[record.result for record in drain(app)] for app in apps] == [[1], [2], [3], [4]]


@pytest.mark.parametrize("one", ["kernel.Echo", Echo()])
def test_push_many_refuses_a_single_job(memory, one):
    with pytest.raises(InvalidArgument, match="use push"):
        memory.push_many(one)
    assert memory.jobs() == []


def test_a_page_starts_below_any_whole_number(app):
    only = app.push(Echo())
    assert [ids(app.jobs(before=bound)) for bound in (-1, only, 2**70)] == [[], [], [only]]
    with pytest.raises(InvalidArgument, match="whole number"):
        app.jobs(before="5")
