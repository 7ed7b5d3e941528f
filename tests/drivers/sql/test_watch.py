"""On PostgreSQL, one listener of each kind acts on news, and the others stand by."""

import contextlib
from types import SimpleNamespace

import pytest

from queuety_core import Queuety
from queuety_postgres import listener, news, seats
from queuety_worker.services import watch
from support.databases import engine_for, pgbouncer, sql
from support.waiting import until

LOCKS = (
    "FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


@pytest.fixture
def app(postgres_url):
    with Queuety(postgres_url) as app:
        app.driver.migrate()
        yield app


@pytest.fixture
def seated(app):
    with contextlib.ExitStack() as stack:

        def seat(queue="default", kind="kind"):
            ear = stack.enter_context(contextlib.closing(app.driver.listen()))
            ear.watch({queue}, kind)
            until(lambda: not ear.wait(0.02))
            return ear

        yield seat


def test_a_push_wakes_one_listener_of_each_kind_that_serves_its_queue(app, seated, postgres_url):
    first, standby, unlike, elsewhere = seated(), seated(), seated(kind="new"), seated("mail")
    app.push("job")
    assert first.wait(30) and unlike.wait(30)
    assert not any(ear.wait(0.03) for ear in (first, standby, elsewhere))

    with engine_for(postgres_url).begin() as connection:
        app.push("job", queue="mail", connection=connection)
    assert elsewhere.wait(30)
    assert not first.wait(0.03)


def test_a_listener_that_leaves_calls_as_many_as_it_is_told_to(seated):
    first, *called, spared = (seated() for _ in range(4))
    first.watch((), "kind", 2)
    first.wait(0)
    assert all(ear.wait(30) for ear in called)
    assert not spared.wait(0.03)
    for ear in called:
        ear.wait(0)
    assert [ear.watch({"default"}, "kind") for ear in called] == [True, False]


def test_a_call_goes_on_when_its_receiver_has_left_too(seated):
    first, second, third = seated(), seated(), seated()
    for ear in (first, second):
        ear.watch((), "kind")
        ear.wait(0)
    assert third.wait(30)


@pytest.mark.parametrize("fate", ["killed", "frozen"])
def test_a_watch_whose_keeper_is_gone_is_taken_over(app, seated, postgres_url, monkeypatch, fate):
    monkeypatch.setattr(listener, "_MOVE_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(seats, "_SILENT_SECONDS", 1 if fate == "frozen" else 60)
        seated()
    if fate == "killed":
        assert sql(postgres_url, f"SELECT pg_terminate_backend(pid) {LOCKS}")
    standby = seated()
    until(lambda: not standby.wait(0.02) and standby.watch({"default"}, "kind"))
    app.push("job")
    assert standby.wait(30)


def test_a_listener_without_a_seat_hears_nothing_until_one_is_free(app, seated, monkeypatch):
    monkeypatch.setattr(seats, "_SEATS", 2)
    first, second, unseated = (seated() for _ in range(3))
    first.watch((), "kind", 2)
    first.wait(0)
    assert second.wait(30)
    assert not unseated.wait(0.03)

    second.watch((), "kind")
    second.wait(0)
    until(lambda: unseated.wait(0.05), what="it to take the watch")


def test_a_worker_that_stands_by_steps_in_only_where_jobs_are_overdue(app, monkeypatch):
    standby = watch.Watch(SimpleNamespace(caps={}), app.driver, threads=1)
    standby.queues = frozenset({"default", "mail"})
    app.push("job", queue="mail")
    monkeypatch.setattr(watch, "_OVERDUE_SECONDS", 600)
    assert standby.seen_to() == {"default", "mail"}

    monkeypatch.setattr(watch, "_OVERDUE_SECONDS", 0)
    assert standby.seen_to() == {"default"}


def test_no_seat_is_taken_through_a_pooler(app, postgres_url):
    with (
        pgbouncer(postgres_url) as url,
        Queuety(url) as pooled,
        contextlib.closing(pooled.driver.listen()) as ear,
    ):
        ear.watch({"default"}, "kind")
        until(lambda: not ear.wait(0.02))
        assert ear.watch({"default"}, "kind") is None


def test_a_stream_of_pushes_shares_its_notifications(monkeypatch):
    monkeypatch.setattr(news, "COALESCE_SECONDS", 600)
    announcements = news.Announcements("channel")
    assert [announcements.statement_for([queue]) for queue in "aaabca"] == [
        news.notify("channel", ["a"]),
        news.notify("channel", ["a"], news.MORE),
        None,
        news.notify("channel", [], news.MORE),
        None,
        None,
    ]


def test_a_worker_that_has_looked_hears_no_echo_of_its_own_earlier_commit(
    app, seated, postgres_url
):
    ear = seated()
    app.push("job")
    ear.note_look()
    assert not ear.wait(0.1)

    app.push("job")
    assert ear.wait(30)
    until(lambda: not ear.wait(0.02))

    with Queuety(postgres_url) as other:
        other.push("job")
    ear.note_look()
    assert ear.wait(30)
