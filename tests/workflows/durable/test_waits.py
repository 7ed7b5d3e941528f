import contextlib
import json
from datetime import timedelta

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from queuety_core import (
    InvalidArgument,
    InvalidState,
    JobNotFound,
    PayloadError,
    Queuety,
    current,
    job,
)
from queuety_core.cli.main import cli
from queuety_durable import SignalTimeout, signal, sleep, step, steps_of, wait_for
from support.clocked import drain


@job(max_attempts=1)
def approval(timeout: float | None = None):
    return [wait_for("approved", timeout)]


def test_a_sleep_holds_no_worker_uses_no_attempt_and_ends_on_the_database_clock(clocked, database):
    @job(max_attempts=1)
    def nap():
        sleep("cool-off", timedelta(hours=1))
        sleep("again", 60)
        return current().attempt

    job_id = nap.dispatch()
    assert clocked.process_next().state == "pending"
    assert 'until 2030-01-01 01:00:10 UTC. It is sleeping at "cool-off".' in clocked.why(job_id)
    database.now += 3599
    assert clocked.process_next() is None
    database.now += 1
    assert clocked.process_next().state == "pending"
    assert [s.state for s in steps_of(clocked, job_id)] == ["done", "waiting"]
    database.now += 60
    assert clocked.process_next().result == 1


def test_a_job_that_runs_early_sleeps_only_for_the_rest(clocked, database):
    @job
    def nap():
        sleep("cool-off", 100)

    job_id = nap.dispatch()
    wakes_at = clocked.process_next().available_at
    database.now += 40
    clocked.cancel(job_id)
    clocked.retry(job_id)
    assert clocked.process_next().available_at == wakes_at


def test_a_length_that_is_worked_out_from_the_clock_counts_only_the_first_time(clocked, database):
    noon = database.now + 100

    @job(max_attempts=1)
    def until_noon():
        sleep("morning", noon - database.now)
        with contextlib.suppress(SignalTimeout):
            wait_for("lunch", timeout=noon + 100 - database.now)

    job_id = until_noon.dispatch()
    for state in ("pending", "pending", "done"):
        assert clocked.process_next().state == state
        database.now += 101
    assert [info.state for info in steps_of(clocked, job_id)] == ["done", "timed out"]


def test_a_step_in_a_finally_block_waits_for_the_sleep(clocked, database):
    calls = []

    @job
    def nap():
        try:
            sleep("cool-off", 60)
        finally:
            step("tidy", lambda: calls.append("tidy"))

    nap.dispatch()
    assert (clocked.process_next().state, calls) == ("pending", [])
    database.now += 60
    assert (clocked.process_next().state, calls) == ("done", ["tidy"])


@pytest.mark.parametrize("value", [None, {"by": "\0"}])
def test_a_signal_wakes_its_job_alone_and_one_sent_early_is_kept(app, value):
    early, late, other = (approval.dispatch() for _ in range(3))
    signal(app, early, "approved", value)
    signal(app, other, "something else")
    drain(app)
    assert app.why(late).startswith('It is waiting for the signal "approved".')

    signal(app, late, "approved", value)
    drain(app)

    assert [app.get(i).result for i in (early, late, other)] == [[value], [value], None]
    assert [(s.name, s.state) for s in steps_of(app, other)] == [
        ("approved", "waiting"),
        ("something else", "sent"),
    ]


def test_a_signal_that_comes_while_the_job_is_being_parked_is_not_lost(app):
    @job
    def racing():
        try:
            return wait_for("go")
        finally:
            signal(app, current().id, "go", 1)

    job_id = racing.dispatch()
    drain(app)
    assert app.get(job_id).result == 1


def test_an_uncaught_timeout_fails_the_job_and_a_retry_waits_anew(clocked, database):
    job_id = clocked.push(approval.job(60), max_attempts=5)
    clocked.process_next()
    assert "until 2030-01-01 00:01:10 UTC at the latest" in clocked.why(job_id)
    database.now += 60
    record = clocked.process_next()
    assert (record.state, record.attempts) == ("failed", 1)
    assert record.error == 'SignalTimeout: The signal "approved" did not come in time.'

    clocked.retry(job_id)
    assert clocked.process_next().state == "pending"
    assert "until 2030-01-01 00:02:10 UTC at the latest" in clocked.why(job_id)
    signal(clocked, job_id, "approved", "late")
    assert clocked.process_next().result == ["late"]


def test_a_timeout_stands_on_later_runs_and_a_late_signal_is_refused(clocked, database):
    @job
    def escalating():
        try:
            return wait_for("approved", 60)
        except SignalTimeout:
            return wait_for("overruled")

    job_id = escalating.dispatch()
    drain(clocked)
    database.now += 60
    drain(clocked)
    with pytest.raises(InvalidState, match='has stopped waiting for the signal "approved"'):
        signal(clocked, job_id, "approved", "late")
    signal(clocked, job_id, "overruled", "boss")
    assert clocked.process_next().result == "boss"


def test_a_signal_may_be_repeated_but_not_changed(clocked):
    job_id = approval.dispatch()
    signal(clocked, job_id, "approved", {"a": 1, "b": 2})
    with pytest.raises(InvalidState, match="with another value"):
        signal(clocked, job_id, "approved", {"a": True, "b": 2})
    drain(clocked)
    signal(clocked, job_id, "approved", {"b": 2, "a": 1})
    assert clocked.get(job_id).result == [{"a": 1, "b": 2}]


def test_a_signal_that_cannot_arrive_is_refused_and_leaves_nothing(app):
    ended, waiting = approval.dispatch(), approval.dispatch()
    app.cancel(ended)
    for arguments, error, message in [
        ((ended, "approved"), InvalidState, "is cancelled"),
        ((999, "approved"), JobNotFound, "no job 999"),
        ((2**70, "approved"), JobNotFound, "no job"),
        (("1", "approved"), InvalidArgument, "whole number"),
        ((waiting, ""), InvalidArgument, "non-empty"),
        ((waiting, "approved", object()), PayloadError, "JSON"),
    ]:
        with pytest.raises(error, match=message):
            signal(app, *arguments)
    assert app.scan("durable:") == {}


def test_a_signal_commits_or_rolls_back_with_the_callers_transaction(sql_url):
    engine = sa.create_engine(sql_url)
    with Queuety(sql_url) as app, engine.connect() as connection:
        job_id = approval.dispatch()
        drain(app)
        signal(app, job_id, "approved", "no", connection=connection)
        connection.rollback()
        assert app.process_next() is None
        signal(app, job_id, "approved", "yes", connection=connection)
        connection.commit()
        assert app.process_next().result == ["yes"]
    engine.dispose()


def test_the_command_sends_a_signal_and_says_what_became_of_it(sqlite_url, monkeypatch):
    monkeypatch.setattr("queuety_core.app.queuety._default", None)

    def run(*arguments, **options):
        return CliRunner().invoke(cli, ["--url", sqlite_url, "signal", *arguments], **options)

    with Queuety(sqlite_url) as app:
        first, second = approval.dispatch(), approval.dispatch()
        drain(app)
        assert 'It is waiting for "approved".' in run("1", "aproved").output
        unquoted = run("1", "approved", "yes")
        assert (unquoted.exit_code, "double quotes" in unquoted.output) == (2, True)
        assert run("9", "approved").exit_code == 1
        assert run("1", "approved", '"yes"').output == 'Sent "approved" to job 1.\n'
        piped = run("2", "approved", "-", "--json", input='{"by": "mail"}')
        assert json.loads(piped.output) == {"id": 2, "name": "approved", "awaited": True}
        drain(app)
        assert [app.get(first).result, app.get(second).result] == [["yes"], [{"by": "mail"}]]
