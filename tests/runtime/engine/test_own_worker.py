"""A worker and a channel that a third party could write, on public names alone."""

import threading

import pytest

from queuety import Queuety, WithoutOverlapping, current, job
from queuety_core import Channel, Outcome, Pipeline, Stopper, hookimpl
from queuety_engine import Engine
from support.waiting import until


class TinyWorker:
    """Runs jobs one after another on the calling thread. It is their `Host` too."""

    def __init__(self, app):
        self.pipeline, self.stopper = Pipeline(app), Stopper()
        self.engine = engine = Engine(app, self.stop_jobs)
        self.send, self.unsent, self.set_progress = engine.send, engine.unsent, engine.set_progress

    def drain(self):
        self.engine.describe(queues=["default"], processes=1, threads=1, version="tiny")
        self.engine.start()
        self.engine.expire()
        while claims := self.engine.claim("default", 10):
            for claim in claims:
                self.stopper = Stopper()
                self.engine.settle([(claim, self.pipeline.run(claim, self, self.stopper))])
            until(lambda: self.engine.is_settled)
        self.engine.stop()

    def ask(self, messages):
        answers, answered = [], threading.Event()
        self.engine.ask(messages, lambda given: (answers.extend(given), answered.set()))
        answered.wait()
        return answers

    def set_deadline(self, claim, deadline):
        pass

    def stop_jobs(self, claims):
        self.stopper.cancelled = True


class Tally:
    """Adds up what jobs send, and answers with the total so far."""

    @hookimpl
    def queuety_channels(self):
        return {"tally": Channel(self.add)}

    def add(self, tx, requests):
        claimed, totals = tx.claimed([each.claim[:2] for each in requests]), []
        for claim, amount, *_ in requests:
            if claim[:2] in claimed:
                tx.set("total", tx.get("total", 0) + amount)
            totals.append(tx.get("total"))
        return totals


@pytest.fixture
def app(sql_url):
    with Queuety(sql_url, plugins=[Tally()]) as app:
        yield app


def test_it_runs_jobs_with_retries_locks_and_streams(app):
    @job(backoff=0, middleware=[WithoutOverlapping("one")])
    def second_time_lucky(number: int) -> int:
        current().append("attempts", current().attempt, cap=1000)
        if current().attempt == 1:
            raise ValueError("Not yet.")
        return number + sum(limit.used for limit in app.limits()) + len(app.workers())

    ids = [app.push(second_time_lucky.job(number)) for number in range(25)]
    TinyWorker(app).drain()

    assert [app.get(id).result for id in ids] == [*range(2, 27)]
    assert [entry.value for entry in app.streams.read(ids[0], "attempts")] == [1, 2]
    assert (app.limits(), app.workers()) == ([], [])


def test_it_hears_of_a_cancellation(app):
    @job
    def cancels_itself():
        app.cancel(current().id)
        until(lambda: current().cancelled)

    id = app.push(cancels_itself.job())
    TinyWorker(app).drain()

    assert app.get(id).state == "cancelled"


def test_a_question_is_answered_after_what_was_sent_and_the_rest_comes_with_the_outcome(app):
    @job
    def counts():
        current().send("tally", 1)
        total = current().ask("tally", 10)
        current().send("tally", 100)
        return total

    id = app.push(counts.job())
    TinyWorker(app).drain()

    assert (app.get(id).result, app.read("total")) == (11, 111)


def test_a_message_that_its_channel_refuses_costs_no_other(app, caplog):
    @job
    def counts():
        for amount in (1, "two", 3):
            current().send("tally", amount)
        return current().ask("tally", "four")

    id = app.push(counts.job())
    TinyWorker(app).drain()

    assert (app.get(id).state, app.get(id).result, app.read("total")) == ("done", None, 4)
    assert "could not be stored" in caplog.text


def test_a_job_is_let_start_only_once_the_outcomes_before_it_are_stored(app):
    ids, seen, engine = [app.push("job"), app.push("job")], [], Engine(app, print)
    earlier, suspect = engine.claim("default", 2)

    engine.settle([(earlier, Outcome("done"))], more_soon=True)
    engine.mark_started(suspect, lambda _: seen.append(app.get(ids[0]).state))
    engine.flush()

    assert seen == ["done"]
