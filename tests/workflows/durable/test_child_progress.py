"""A parent that waits for a flow shows how far that has come."""

import contextlib

from queuety import Batch, Chain, ChildFailed, Fail, child, current, job, wait_for
from support.clocked import drain

broken = set()


@job(queue="parts")
def part(number: int):
    if number in broken:
        raise Fail("It broke.")


@job
def whole():
    child("parts", Chain(Batch(part.job(n) for n in range(3)), part.job(3)))


@job
def impatient():
    with contextlib.suppress(ChildFailed):
        child("parts", Batch([part.job(0), part.job(1)]), timeout=10)
    current().progress(0.9, "my own")
    wait_for("more")


def shown(app, id):
    progress = app.get(id).progress
    return progress.fraction, progress.message


def test_it_follows_from_the_push_to_the_end(app):
    id, seen = whole.dispatch(), []
    for queue in ["default", *["parts"] * 4]:
        app.process_next(queue)
        seen.append(shown(app, id))
    assert seen == [(n / 4, f"{n} of 4 jobs ended") for n in range(5)]
    assert app.process_next().state == "done"


def test_a_retry_takes_it_back_to_what_is_done(app):
    id = whole.dispatch()
    broken.add(2)
    drain(app)
    while app.process_next("parts"):
        pass
    broken.clear()
    assert app.process_next().state == "failed"
    app.retry(id)
    drain(app)
    assert shown(app, id) == (0.5, "2 of 4 jobs ended")


def test_a_parent_that_has_gone_on_keeps_its_own(queuety):
    id = impatient.dispatch()
    queuety.advance(10, "default")
    queuety.app.retry(queuety.pushed(part)[0].id)
    assert queuety.drain("parts")[0].state == "done"
    assert shown(queuety.app, id) == (0.9, "my own")
