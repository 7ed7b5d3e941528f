"""What a database refuses for a while costs no result, message, push or attempt."""

import contextlib

import pytest

from queuety_core import (
    Channel,
    CommitUnknown,
    DatabaseError,
    DatabaseUnavailable,
    Message,
    Outcome,
    Queuety,
    UnstoredResult,
    hookimpl,
)
from queuety_engine import Engine
from queuety_flows import Batch
from support.scripted import nothing, run, scripted


class Notes:
    @hookimpl
    def queuety_channels(self):
        return {"notes": Channel(lambda tx, requests: tx.set("note", requests[0].body))}


@pytest.fixture
def app(sqlite_url):
    with Queuety(sqlite_url, plugins=[Notes()]) as app:
        yield app


def refuse(monkeypatch, app, errors, *, at_commit=False):
    """Have each write raise the next of these errors, while there are any."""
    driver, errors = app.driver, iter(errors)
    transaction, insert, amend = driver.transaction, driver.insert, driver.amend

    def check():
        if error := next(errors, None):
            raise error

    @contextlib.contextmanager
    def refusing(**options):
        at_commit or check()
        with transaction(**options) as store:
            yield store
            at_commit and check()

    monkeypatch.setattr(driver, "transaction", refusing)
    monkeypatch.setattr(driver, "insert", lambda jobs: check() or insert(jobs))
    monkeypatch.setattr(driver, "amend", lambda *given, **more: check() or amend(*given, **more))


def claimed(app):
    app.push("job")
    engine = Engine(app, print)
    return engine, *engine.claim("default", 1)


def flush(engine, runs=()):
    for _ in range(10):
        with contextlib.suppress(DatabaseError):
            engine.flush(runs)
            return
        runs = ()


@pytest.mark.parametrize("at_commit", [False, True])
@pytest.mark.parametrize("refusals", range(1, 6))
def test_a_result_outlasts_a_refusal_whenever_that_ends(app, monkeypatch, refusals, at_commit):
    engine, claim = claimed(app)
    refuse(monkeypatch, app, [DatabaseError("Locked.")] * refusals, at_commit=at_commit)
    flush(engine, [(claim, Outcome("done", result="42"))])
    assert app.get(claim.id).result == 42


@pytest.mark.parametrize("refusals", range(1, 6))
def test_a_message_outlasts_a_refusal_whenever_that_ends(app, monkeypatch, refusals):
    engine, claim = claimed(app)
    refuse(monkeypatch, app, [DatabaseError("Locked.")] * refusals)
    engine.send(Message("notes", claim[:2], "kept"))
    flush(engine)
    assert app.read("note") == "kept"


def test_details_that_alone_are_refused_are_dropped(app):
    engine, claim = claimed(app)
    engine.flush([(claim, Outcome("done", result='"\ud800"'))])
    record = app.get(claim.id)
    assert (record.state, type(record.result)) == ("done", UnstoredResult)
    assert engine.is_settled


PUSHES = {
    "plain": lambda app: app.push("child"),
    "many": lambda app: app.push_many([scripted(nothing, ())]),
    "unique": lambda app: app.push("child", unique="key"),
    "debounced": lambda app: app.push("child", unique="key", debounce=5),
    "flow": lambda app: Batch([scripted(nothing, ())]).dispatch(app=app),
}


@pytest.mark.parametrize("at_commit", [False, True])
@pytest.mark.parametrize("kind", PUSHES)
def test_a_push_in_a_job_waits_for_room(app, monkeypatch, caplog, kind, at_commit):
    def body():
        refuse(monkeypatch, app, [DatabaseUnavailable("It is full.")] * 2, at_commit=at_commit)
        PUSHES[kind](app)

    assert (run(app, body).state, len(app.jobs())) == ("done", 2)
    assert "Job 1 waits for the database: It is full." in caplog.text


@pytest.mark.parametrize("earlier", [[], [DatabaseUnavailable("It is down.")]])
def test_a_push_whose_reply_was_lost_is_not_repeated(app, monkeypatch, earlier):
    def body():
        refuse(monkeypatch, app, [*earlier, CommitUnknown("The connection broke.")])
        app.push("child")

    assert "The connection broke." in run(app, body).error
    assert len(app.jobs()) == 1


def test_a_push_outside_a_job_raises_at_once(app, monkeypatch):
    refuse(monkeypatch, app, [DatabaseUnavailable("It is full.")])
    with pytest.raises(DatabaseUnavailable):
        app.push("child")
