"""When a runner must wait for leave to start a task, and when it has that already."""

import contextlib
import json
import math
from types import SimpleNamespace

import pytest

from queuety_celery import permits
from queuety_celery.starts import Answer
from queuety_core import Claim, NewJob
from queuety_worker import RunnerHost


class Host(RunnerHost):
    """Allows every wish, and records the ids of each question."""

    is_serial = True

    def __init__(self):
        self.fed, self.waited_for, self.asked_ahead, self.has_revocations = [], [], [], False

    def upcoming(self, after=0):
        return ((n, claim(n)) for n in self.fed if n > max(after, self.serial))

    def look_further(self):
        return True

    def ask(self, questions, shared_since=None):
        return self.answer(questions, self.waited_for)

    def ask_ahead(self, questions):
        answers = self.answer(questions, self.asked_ahead)
        return lambda: answers

    def answer(self, questions, record):
        wishes = questions[0].body[1]
        record.append([wish[0] for wish in wishes])
        allowed = {wish[:2] for wish in wishes}
        return [Answer(allowed, math.inf, set(), self.has_revocations, set(), {})]


def claim(id, meta=None, begun=False):
    return Claim(id, 1, "task", "celery", "{}", meta, 0, None, begun, False, False, None, 0)


@pytest.fixture
def runner(monkeypatch):
    monkeypatch.setattr(permits, "_FRESH_SECONDS", 600)
    host, own = Host(), permits.Permits(None)
    own.names.add("task")
    journal = SimpleNamespace(name="journal", note=lambda serial: None)

    def start(serial, meta=None, begun=False):
        host.serial = serial
        run = SimpleNamespace(
            host=host,
            app=SimpleNamespace(part=lambda _: journal),
            claim=claim(serial, meta, begun),
            meta=json.loads(meta or "{}"),
            name="task",
            queue="celery",
            stopper=SimpleNamespace(shield=contextlib.nullcontext),
        )
        own.take(run)
        return run

    def next_step(seconds):
        run, jobs = start(1), [NewJob("{}", "task", "celery")]
        own.observe("task", seconds)
        own.pass_on(run, jobs)
        return jobs[0].meta

    return SimpleNamespace(host=host, permits=own, start=start, next_step=next_step)


def test_quick_tasks_that_are_fed_later_get_leave_while_others_run(runner):
    runner.permits.observe("task", 0.0001)
    runner.host.fed = range(1, 11)
    runner.start(1)
    runner.host.fed = range(1, 21)
    for serial in range(2, 21):
        runner.start(serial)
    assert runner.host.waited_for == [[*range(1, 11)]]
    assert runner.host.asked_ahead == [[*range(11, 21)]]


def test_a_quick_chains_next_step_starts_without_asking(runner):
    runner.start(2, runner.next_step(0.0001))
    assert runner.host.waited_for == [[1]]


@pytest.mark.parametrize("case", ["slow", "revocations", "another place", "begun"])
def test_any_other_step_asks(runner, case):
    runner.host.has_revocations = case == "revocations"
    meta = runner.next_step(1 if case == "slow" else 0.0001)
    runner.start(serial := 3 if case == "another place" else 2, meta, case == "begun")
    assert runner.host.waited_for == [[1], [serial]]
