"""`process_next` writes on the caller's thread, so what goes wrong there is the caller's to see."""

import sqlite3
import threading
import time

import pytest

from queuety import Queuety, current
from queuety_core import (
    Channel,
    ConfigError,
    DatabaseTimeout,
    DatabaseUnavailable,
    Fail,
    Limit,
    Message,
    hookimpl,
)
from queuety_dbapi import WriteLock, write_locks
from queuety_engine import Engine, Loop
from support.scripted import drain, nothing, push, run
from support.waiting import until


class Faults:
    """A plugin whose channel and hook raise what a test has lined up."""

    def __init__(self):
        self.of_channel, self.of_hook = [], []

    @hookimpl
    def queuety_channels(self):
        return {"list": Channel(self.add)}

    def add(self, tx, requests):
        if self.of_channel:
            raise self.of_channel.pop(0)
        tx.set("list", tx.get("list", []) + [each.body for each in requests])
        return [threading.get_ident()] * len(requests)

    @hookimpl
    def queuety_jobs_ended(self):
        if self.of_hook:
            raise self.of_hook.pop(0)


@pytest.fixture
def faults():
    return Faults()


@pytest.fixture
def app(faults):
    with Queuety("memory://", plugins=[faults]) as app:
        yield app


def test_questions_are_written_on_the_thread_that_asks(app):
    record = run(app, lambda: sorted({current().ask("list", n) for n in range(300)}))
    assert record.result == [threading.get_ident()]


@pytest.mark.parametrize("kind", [DatabaseUnavailable, DatabaseTimeout, KeyError])
def test_a_question_that_raised_is_not_written_afterwards(app, faults, kind):
    def body():
        faults.of_channel.append(kind("a fault"))
        with pytest.raises(kind):
            current().ask("list", "failed")
        current().ask("list", "asked again")

    assert run(app, body).state == "done"
    assert app.read("list") == ["asked again"]


@pytest.mark.parametrize("kind", [SystemExit, KeyboardInterrupt])
def test_an_exit_while_the_outcome_is_written_is_not_swallowed(app, faults, kind):
    def body():
        current().progress(0.5)
        faults.of_hook.append(kind())

    push(app, body)
    with pytest.raises(kind):
        app.process_next()


def test_a_message_that_timed_out_on_a_lock_is_tried_again(app, faults):
    def body():
        faults.of_channel += [DatabaseTimeout("Locked.")] * 3
        current().send("list", "kept")
        until(lambda: not faults.of_channel, timeout=2)

    assert run(app, body).state == "done"
    assert app.read("list") == ["kept"]


def test_a_message_that_always_times_out_does_not_cost_the_outcome(app, faults):
    faults.of_channel += [DatabaseTimeout("Too large.")] * 100
    assert run(app, lambda: current().send("list", "dropped")).state == "done"
    assert app.read("list") is None


def test_a_plugin_that_raises_keyboard_interrupt_does_not_block_the_engines_thread(app, faults):
    faults.of_channel += [KeyboardInterrupt()] * 100
    engine, answers = Engine(app, lambda claims: None), []
    engine.ask([Message("list", None, 1)], answers.extend)
    engine.start()
    try:
        until(lambda: answers == [None], timeout=2)
    finally:
        engine.stop()


def test_entries_outlast_a_flush_that_waited_for_the_jobs_own_write_lock(tmp_path):
    def body():
        own = sqlite3.connect(tmp_path / "jobs.db", isolation_level=None)
        own.execute("BEGIN IMMEDIATE")
        for number in range(3):
            current().append("numbers", number, cap=1000)
        with pytest.raises(DatabaseTimeout, match="waiting for itself"):
            current().flush()
        own.close()

    with Queuety(f"sqlite:///{tmp_path}/jobs.db?timeout=0.1") as app:
        record = run(app, body)
        assert record.state == "done"
        assert [entry.value for entry in app.streams.read(record.id, "numbers")] == [0, 1, 2]


def test_a_question_under_a_frameworks_write_lock_is_refused_at_once(tmp_path, monkeypatch):
    job_thread, locks, entered = threading.current_thread(), [], threading.Event()

    def held_locks():
        if threading.current_thread() is job_thread:
            return locks
        entered.set()  # The engine's thread is about to wait for the lock.
        return []

    def body():
        own = sqlite3.connect(tmp_path / "jobs.db", isolation_level=None)
        own.execute("BEGIN IMMEDIATE")
        locks.append(WriteLock(own, "atomic()", "on_commit()"))
        current().append("numbers", 1, cap=1000)
        assert entered.wait(10)
        began = time.monotonic()
        with pytest.raises(Fail, match="cannot join atomic"):
            current().flush()
        locks.clear()
        own.close()
        return time.monotonic() - began

    monkeypatch.setattr(write_locks, "_finders", [held_locks])
    with Queuety(f"sqlite:///{tmp_path}/jobs.db?timeout=5") as app:
        record = run(app, body)
        assert record.result < 2
        assert [entry.value for entry in app.streams.read(record.id, "numbers")] == [1]


@pytest.mark.parametrize("method", ["send", "ask"])
def test_an_unknown_channel_is_an_error_in_the_job(app, method):
    record = run(app, lambda: getattr(current(), method)("lost", 1))
    assert record.error.startswith('ConfigError: No plugin has a channel named "lost".')


def test_an_empty_queue_starts_no_thread_and_a_job_that_lasts_leaves_none(app, monkeypatch):
    started, start = [], Loop.start
    monkeypatch.setattr(Loop, "start", lambda loop: (started.append(loop), start(loop)))
    assert (app.process_next(), started) == (None, [])
    push(app, lambda: until(lambda: len(started) == 2) and None)
    assert drain(app) == 1
    assert [loop.join(0) for loop in started] == [True, True]


def test_a_job_may_process_another(app):
    def outer():
        current().send("list", "outer")
        return run(app, lambda: current().ask("list", "inner") and current().id).result

    record = run(app, outer)
    assert (record.result, sorted(app.read("list"))) == (record.id + 1, ["inner", "outer"])


@pytest.mark.parametrize(
    ("plugin", "body"),
    [
        ("limits", lambda: current().spend(Limit("key", "a limit", 1, 1))),
        ("streams", lambda: current().append("numbers", 1, cap=100)),
    ],
)
def test_a_job_that_needs_a_disabled_plugin_names_it_and_others_run(plugin, body):
    with Queuety("memory://", settings={"disable_plugins": [plugin]}) as app:
        assert f'The plugin "{plugin}" is disabled' in run(app, body).error
        assert run(app, nothing).state == "done"


def test_without_the_worker_plugin_jobs_are_pushed_and_not_run():
    with Queuety("memory://", settings={"disable_plugins": ["worker"]}) as app:
        assert app.get(push(app, nothing)).state == "pending"
        with pytest.raises(ConfigError, match='The plugin "worker" is disabled'):
            app.process_next()
