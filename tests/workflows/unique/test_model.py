"""Pushes, starts, failures, retries, cancels, expiries and undos, in any order, against a model.

The model is a list of the pushes that are still owed a run. It knows nothing of lines or merging.
"""

import contextlib
import math
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from queuety_core import Dispatchable, Fail, InvalidState, current
from queuety_durable import is_replaying, sleep, step
from support import scripted
from support.scripted import Clock, Held

KEYS = st.sampled_from("aab")
NUMBERS = st.integers(0, 5)
TERMS = st.fixed_dictionaries(
    {
        "delay": st.sampled_from([None, None, 20]),
        "expires": st.sampled_from([None, None, 5, 40]),
        "debounce": st.sampled_from([None, None, 0, 10]),
        "priority": st.sampled_from([0, 0, 0, 1]),
    }
)


class Owed(NamedTuple):
    key: str
    job: int
    deadline: float


class Work(Dispatchable, name="unique.Work", max_attempts=2, backoff=10):
    key: str

    def handle(self):
        machine = Machine.running
        if is_first := not (current().ran_before or is_replaying()):
            machine.started(self.key, current().id)
        step("write", lambda: machine.write(self.key), undo=lambda _: machine.undo(self.key))
        if (is_first or not is_replaying()) and machine.hold(self.key) == "sleep":
            machine.sleepers.add(current().id)
        if current().id in machine.sleepers:
            sleep("nap", 10)


class Machine(RuleBasedStateMachine):
    running = None

    def __init__(self):
        super().__init__()
        Machine.running = self
        self.clock = Clock()
        self.app = self.clock.app()
        self.owed, self.ids, self.runs, self.faults = [], [], [], []
        self.sleepers, self.writers, self.retried = set(), {}, set()
        self.is_draining = False

    # What the jobs call.

    def started(self, key, job):
        self.owed = [push for push in self.owed if push.key != key]

    def write(self, key):
        self.writers[key] = current().id

    def undo(self, key):
        if self.writers[key] != current().id and current().id not in self.retried:
            self.faults.append(f"Job {current().id} undid the work of job {self.writers[key]}.")
        self.hold(key)

    def hold(self, key):
        if any(other == key for other, _ in self.runs):
            self.faults.append(f"Two runs of {key} at once.")
        if self.is_draining:
            return None
        self.runs.append(entry := (key, body := Held()))
        try:
            body()
        finally:
            self.runs.remove(entry)
        return body.then

    # What can happen.

    @rule(
        keys=st.lists(KEYS, min_size=1, max_size=3), terms=st.lists(TERMS, min_size=3, max_size=3)
    )
    def push(self, keys, terms):
        if len(keys) == 1:
            ids = [self.app.push(Work(key=keys[0]), unique=keys[0], **terms[0])]
        else:
            jobs = [
                self.app.prepare(Work(key=k), unique=k, **t)
                for k, t in zip(keys, terms, strict=False)
            ]
            ids = self.app.transact(lambda tx: tx.insert(jobs))
        for key, job, given in zip(keys, ids, terms, strict=False):
            due = self.clock.now + max(given["delay"] or 0, given["debounce"] or 0)
            # A debounced push may put a new job in the place of that of the earlier pushes.
            self.owed = [self._followed(push, key, job) for push in self.owed]
            self.owed.append(Owed(key, job, due + (given["expires"] or math.inf)))
            self.ids.append(job)

    def _followed(self, push, key, job):
        is_replaced = push.key == key and "newer push" in (self.app.get(push.job).reason or "")
        return push._replace(job=job) if is_replaced else push

    @rule()
    def start(self):
        scripted.step(self.app)

    @rule(number=NUMBERS, how=st.sampled_from(["done", "error", "fail", "fail", "sleep"]))
    def end(self, number, how):
        if self.runs:
            _, body = self.runs[number % len(self.runs)]
            body.then = how
            body.let_go({"error": ValueError(), "fail": Fail("no")}.get(how))

    @rule(seconds=st.sampled_from([3, 10, 45]))
    def wait(self, seconds):
        self.clock.now += seconds

    @rule(number=NUMBERS)
    def cancel(self, number):
        for job in self.ids[::-1][number : number + 1]:
            with contextlib.suppress(InvalidState):
                self.app.cancel(job)
                self.owed = [push for push in self.owed if push.job != job]

    @rule(number=NUMBERS)
    def retry(self, number):
        for job in self.ids[::-1][number : number + 1]:
            with contextlib.suppress(InvalidState):
                self.app.retry(job)
                self.retried.add(job)

    # What must hold.

    @invariant()
    def runs_of_a_key_follow_each_other(self):
        assert not self.faults

    @invariant()
    def each_push_is_with_a_job_that_will_run(self):
        for push in self.owed:
            assert push.deadline <= self.clock.now or not self.app.get(push.job).state.ended, push

    def teardown(self):
        self.is_draining = True
        for _, body in [*self.runs]:
            body.then = "done"
            body.let_go()
        for _ in range(100):
            scripted.drain(self.app)
            if not self.app.stats().pending:
                break
            self.clock.now += 4
        assert (self.app.stats().pending, self.faults) == (0, [])
        assert [push for push in self.owed if push.deadline > self.clock.now] == []


@pytest.mark.slow
def test_every_push_gets_a_run_that_starts_after_it_and_no_two_overlap():
    quick = settings(
        max_examples=60,
        stateful_step_count=40,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(25)(Machine), settings=quick)
