"""By default a lock drops only a job whose work its holder is doing."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from queuety_core import current, job
from queuety_durable import child
from queuety_flows import Chain, get_flow
from queuety_unique_job import UniqueJob
from queuety_without_overlapping import WithoutOverlapping
from support.waiting import until

layers, meanwhile = [], []


class Chosen:
    def handle(self, job, next):
        return layers[0].handle(job, next)


@job(middleware=[Chosen()])
def charge(order: Any):
    while meanwhile:
        meanwhile.pop()()


@job(middleware=[WithoutOverlapping("ledger")])
def refund(order: int): ...


@job
def parent():
    child("charge", charge.job(1))


def blocked(app, lock, push):
    """Return the job that `push` makes, as it is after meeting the lock that `charge(1)` holds."""
    seen = []

    def rival():
        push()
        while record := app.process_next():
            seen.append(record)

    layers[:], meanwhile[:] = [lock], [rival]
    app.push(charge.job(1))
    app.process_next()
    while app.process_next():
        pass
    return seen[-1]


@pytest.mark.parametrize("lock", [WithoutOverlapping(), WithoutOverlapping("ledger"), UniqueJob()])
@pytest.mark.parametrize(
    ("rival", "state"),
    [
        (charge.job(1), "skipped"),
        (charge.job(order=1), "skipped"),
        (charge.job(2), "pending"),
        (charge.job("1"), "pending"),
    ],
)
def test_only_a_copy_of_the_holder_is_skipped(app, lock, rival, state):
    record = blocked(app, lock, lambda: app.push(rival))
    assert record.state == state
    assert app.get(record.id).state == ("done" if state == "pending" else state)


def test_a_job_of_another_name_waits_though_its_payload_is_equal(app):
    record = blocked(app, WithoutOverlapping("ledger"), lambda: app.push(refund.job(1)))
    assert (record.state, app.get(record.id).state) == ("pending", "done")


def test_a_copy_waits_if_the_holder_is_being_cancelled(app):
    def push():
        app.cancel(current().id)
        app.push(charge.job(1))

    with ThreadPoolExecutor() as pool:  # On the main thread, the cancel could interrupt the holder.
        assert pool.submit(blocked, app, WithoutOverlapping(), push).result().state == "pending"


@pytest.mark.parametrize("lock", [WithoutOverlapping(when_blocked="skip"), UniqueJob("charges")])
def test_a_lock_can_be_told_to_skip_any_job(memory, lock):
    assert blocked(memory, lock, lambda: memory.push(charge.job(2))).state == "skipped"


@pytest.mark.parametrize("lock", [WithoutOverlapping(), UniqueJob(), UniqueJob("charges")])
@pytest.mark.parametrize("push", [lambda: Chain(charge.job(1)).dispatch(), parent.dispatch])
def test_a_member_or_a_child_waits_even_for_its_like(app, lock, push):
    record = blocked(app, lock, push)
    assert record.name.endswith("charge")
    assert (record.state, app.get(record.id).state) == ("pending", "done")


def test_a_member_is_skipped_if_that_was_asked_for(memory):
    lock = WithoutOverlapping(when_blocked="skip")
    record = blocked(memory, lock, lambda: Chain(charge.job(2)).dispatch())
    assert get_flow(memory, record.meta["flow"]).skipped == 1


def test_the_lock_is_held_however_long_the_job_runs(memory, clock):
    def push():
        clock.now += 86400
        memory.push(charge.job(2))

    assert blocked(memory, WithoutOverlapping(), push).state == "pending"


def test_workers_skip_the_copies_in_a_line_of_other_jobs(sqlite_project):
    project = sqlite_project
    project.define("""
        from queuety_without_overlapping import WithoutOverlapping

        @job(middleware=[WithoutOverlapping()])
        def charge(order: int):
            note("start")
            gate("go")
    """)
    project.work("--threads", "2").ready()
    first = project.push("charge", {"order": 0})
    until(lambda: project.events("start"))
    ids = project.push_many("charge", [{"order": n % 2 * n} for n in range(1, 41)])
    assert {project.wait(id).state for id in ids[1::2]} == {"skipped"}
    project.open_gate("go")
    assert {project.wait(id).state for id in [first, *ids[::2]]} == {"done"}
