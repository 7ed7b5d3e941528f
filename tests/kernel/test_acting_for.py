"""A run can work on behalf of another job, and stay itself."""

from queuety_core import current
from queuety_durable import step
from support.scripted import nothing, raising, run


def test_current_describes_the_other_job_only_inside_the_block(app):
    def body():
        own = current()
        with own.acting_for(70, "other", meta={"a": 1}, group="g", attempt=3):
            it = current()
            seen = [it.id, it.name, it.meta, it.group, it.attempt, own.id, own.name]
            it.transact(lambda tx: tx.set("written", True))
        return [seen, current() is own]

    job = run(app, body)
    assert job.result == [[70, "other", {"a": 1}, "g", 3, job.id, "scripted"], True]
    assert app.read("written")


def test_an_undo_sees_its_job_while_the_run_around_it_is_unchanged(app):
    seen = []

    def undo(_):
        seen.append((current().id, current().part(lambda own: own.id)))

    job = run(app, lambda: (step("a", nothing, undo=undo), raising(ValueError())()))
    undo_job = app.process_next()
    assert seen == [(job.id, undo_job.id)]
