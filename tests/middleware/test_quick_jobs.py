"""Limits stay exact when runners take the slots of many quick jobs at once."""

import bisect
import itertools
import random
from collections import defaultdict
from types import SimpleNamespace

import pytest

from queuety_core import Limit, Message, current
from queuety_engine import Engine
from queuety_limits.slots import Take, described, slot_for
from queuety_without_overlapping import WithoutOverlapping
from support.scripted import nothing, push, run
from support.waiting import until
from support.workers import logged, noted

JOBS = """
from queuety_rate_limited import RateLimited
from queuety_without_overlapping import WithoutOverlapping

@job(middleware=[RateLimited(3000, 3600, when_blocked="skip")])
def hourly(): ...

class Locked(Dispatchable, max_attempts=1):
    key: str
    mode: str = "defer"
    way: str = ""

    def middleware(self):
        if self.way == "crashes early":
            os._exit(3)
        return [WithoutOverlapping(self.key, None, when_blocked=self.mode)]

    def handle(self):
        began = time.monotonic()
        if self.way == "slow":
            note("slow")
            gate("slow")
        os.sched_yield()
        return began, time.monotonic()

@job
def chatty(then: str):
    for number in range(500):
        current().append("numbers", number, cap=10**6)
    if then == "crash":
        os._exit(3)
"""


def ended(project, count):
    def is_empty():  # One reading, since a job may park between two.
        stats = project.app.stats()
        return not (stats.pending or stats.processing)

    until(is_empty, timeout=100, what="every job")
    return project.app.jobs(limit=count)


@pytest.mark.parametrize("threads", [1, 32])
@pytest.mark.slow
def test_a_rate_limit_admits_exactly_its_maximum_and_no_lock_is_entered_twice(project, threads):
    project.define(JOBS)
    project.configure(processes=2, threads=threads)
    chance = random.Random(0)
    project.push_many("hourly", [{}] * 3300)
    keys = [f"own-{n}" for n in range(600)] + ["hot"] * 400
    keys += [f"warm-{chance.randrange(100)}" for _ in range(300)]
    project.push_many("Locked", [{"key": key} for key in keys])
    project.work("--quiet")

    jobs = ended(project, 5000)

    assert sum(job.state == "done" for job in jobs if job.name == "jobs.hourly") == 3000
    spans = defaultdict(list)
    for job in (job for job in jobs if job.name == "jobs.Locked"):
        assert (job.state, job.attempts) == ("done", 1)
        spans[job.payload["key"]].append(job.result)
    assert all(a[1] <= b[0] for each in spans.values() for a, b in itertools.pairwise(sorted(each)))
    assert [limit.used for limit in project.app.limits()] == [3000]


def test_a_slow_job_among_quick_ones_keeps_only_its_own_lock_and_rivals_are_skipped(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(processes=2)
    payloads = [{"key": str(n), "mode": "skip", "way": "slow" * (n == 700)} for n in range(1000)]
    slow = project.push_many("Locked", payloads)[700]
    project.work("--quiet")
    noted(project, "slow")

    until(lambda: project.app.stats().done == 999, what="the jobs behind the slow one")
    rival = project.wait(project.push("Locked", {"key": "700", "mode": "skip"}))

    assert rival.state == "skipped"
    assert [limit.holders for limit in project.app.limits()] == [(slow,)]


@pytest.mark.slow
def test_a_crash_in_a_later_jobs_middleware_is_charged_to_that_job_alone(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    payloads = [{"key": str(n), "way": "crashes early" * (n % 50 == 49)} for n in range(400, 550)]
    project.push_many("Locked", [{"key": str(n)} for n in range(400)] + payloads)
    worker = project.work("--quiet")

    jobs = ended(project, 550)

    logged(worker, "locks are taken singly now")
    assert all((job.state == "failed") == bool(job.payload.get("way")) for job in jobs)
    assert project.app.limits() == []


def test_what_a_job_appended_is_stored_before_its_ending_even_if_it_crashes(project):
    project.define(JOBS)
    ids = [project.push("chatty", {"then": way}, max_attempts=1) for way in ("return", "crash")]
    project.work()

    for job in ids:
        project.wait(job)
        assert [e.value for e in project.app.streams.read(job, "numbers")] == [*range(500)]


def claim_and_slot(app, limit, *, owned):
    """Claim a job as another worker would. Return a function that asks for it, and its slot."""
    engine = Engine(app, print)
    [claim] = engine.claim("default", 1)

    def exchange(body):
        answers = []
        engine.ask([Message("limits", claim[:2], body)], answers.extend)
        engine.flush()
        return answers[0]

    its_run = SimpleNamespace(claim=claim, filtered=str)
    return exchange, described(slot_for(limit, its_run, owned=owned), limit, its_run)


def test_a_job_waits_for_a_reserved_lock_instead_of_being_skipped(app):
    lock = WithoutOverlapping("a", when_blocked="skip")
    push(app, nothing, lock)
    exchange, slot = claim_and_slot(app, Limit("without_overlapping:a", "a"), owned=True)

    exchange(Take([slot], [slot.key], is_early=True))
    early = run(app, nothing, lock)
    app.cancel(early.id)
    exchange(Take([], [slot.key]))  # Its job has started.

    assert (early.state, early.attempts) == ("pending", 0)
    assert run(app, nothing, lock).state == "skipped"


@pytest.mark.parametrize("seed", range(3))
def test_refunds_free_exactly_the_slots_that_were_not_used(memory, clock, seed):
    chance, lapses, blocks = random.Random(seed), [], []
    push(memory, nothing)
    exchange, slot = claim_and_slot(memory, Limit("rate", "rate", 10**6, lapse=1), owned=False)
    for _ in range(150):
        clock.now += chance.choice([0, 0.01, 0.3])
        if blocks and chance.random() < 0.4:
            block = blocks.pop(chance.randrange(len(blocks)))
            refund = block._replace(slots=chance.randint(1, block.slots))
            exchange(refund)
            start = bisect.bisect_left(lapses, block.lapses_at)
            del lapses[start : start + refund.slots]
        else:
            take = Take([slot], [], extra=chance.choice([1, 31, 100]))
            granted = exchange(take)
            blocks += granted.extras
            lapses += [*granted.lapses_at, *[blocks[-1].lapses_at] * take.extra]
        used = sum(limit.used for limit in memory.limits())
        assert used == sum(at > clock.now for at in lapses)


def test_jobs_that_were_claimed_apart_share_no_reading(memory):
    def read():
        return current().read("flag", max_age=3600)

    assert run(memory, read).result is None
    memory.transact(lambda tx: tx.set("flag", True))
    assert run(memory, read).result is True


def test_a_forked_copy_of_a_job_cannot_spend_the_slots_that_its_runner_took_ahead(sqlite_project):
    sqlite_project.define("""
        from queuety_core import ClaimLost, Limit

        @job
        def forks(number: int):
            limit = Limit("wide", "a wide limit", 10**6, 60)
            current().spend(limit)
            if number % 20 < 19:
                return 0
            if child := os.fork():
                return os.waitpid(child, 0)[1]
            try:
                current().spend(limit)
            except ClaimLost:
                os._exit(0)
            os._exit(1)
    """)
    sqlite_project.configure(processes=1, threads=1)
    sqlite_project.push_many("forks", [{"number": number} for number in range(300)])
    sqlite_project.work("--quiet")

    assert {job.result for job in ended(sqlite_project, 300)} == {0}
