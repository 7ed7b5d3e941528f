"""What a plugin can add to a run's outcome: attached writes, its next attempt, a thrown error."""

import threading
import time

import pytest

from queuety_core import (
    Channel,
    Defer,
    NewJob,
    Outcome,
    Queuety,
    current,
    hookimpl,
    job,
)


class Recorder:
    def __init__(self):
        self.seen = []

    @hookimpl
    def queuety_channels(self):
        return {"recorded": Channel(self.handle)}

    def handle(self, tx, requests):
        self.seen += [(each.body, each.state) for each in requests]
        tx.update({each.claim.id: {"payload": '{"defers":false}'} for each in requests})


@pytest.fixture
def recorder(sqlite_url):
    with Queuety(sqlite_url, plugins=[found := Recorder()]) as found.app:
        yield found


@job
def attaches(defers: bool):
    current().attach("recorded", defers)
    if defers:
        raise Defer


@job(max_attempts=2, backoff=0)
def decides(after: float | None):
    current().next_attempt(after)
    raise OSError


@job
def catches():
    try:
        threading.Thread(target=current().stopper.throw, args=[KeyError()]).start()
        time.sleep(60)
    except KeyError:
        return "caught"


def test_an_attached_body_sees_the_new_state_and_can_change_the_payload(recorder):
    attaches.dispatch(True)
    assert [recorder.app.process_next().state for _ in range(2)] == ["pending", "done"]
    assert recorder.seen == [(True, "pending"), (False, "done")]


def test_an_attached_body_is_dropped_with_a_lost_claim_or_a_repeated_outcome(recorder):
    app = recorder.app
    app.insert([NewJob("{}", "unknown")], detached=True)
    (claim,) = app.driver.claim("default", 1, 7, "worker", 60)
    for token, body in [(8, "lost"), (7, "stored"), (7, "repeated")]:
        run = claim._replace(token=token), Outcome("done", attached=(("recorded", body),))
        app.transact(lambda tx, run=run: tx.settle([run]))
    assert recorder.seen == [("stored", "done")]


def test_next_attempt_beats_max_attempts_either_way(recorder):
    decides.dispatch(None)
    assert recorder.app.process_next().state == "failed"
    decides.dispatch(0)
    assert [recorder.app.process_next().state for _ in range(4)] == ["pending"] * 4


def test_a_job_can_catch_a_thrown_error(recorder):
    catches.dispatch()
    assert recorder.app.process_next().result == "caught"
