"""A copy of a payload still says which fields were unset, and which arguments were positional."""

import functools
import pickle

import pydantic
import pytest

from queuety_core import Fail, Queuety, Skip, current, hookimpl, job
from queuety_durable import step
from support.clocked import drain

seen = []


class Edit(pydantic.BaseModel):
    name: str = ""
    email: str | None = None


NOTHING = Edit()


def watched(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        seen.append((len(args), args[0].model_dump(exclude_unset=True), current().group))
        return function(*args, **kwargs)

    return wrapper


@job
@watched
def edit(change: Edit = NOTHING, user: int = 0):
    step("save", lambda: user, undo=seen.append)
    raise Fail("No.")


CALL = (1, {"name": "Bo"}, "acme")


@pytest.fixture
def record(app):
    seen.clear()
    return app.get(edit.job(Edit(name="Bo"), user=7).dispatch(group="acme"))


def test_an_undo_replays_the_call_that_the_run_had_in_its_group(app, record):
    drain(app)
    assert seen == [CALL, CALL, 7]
    assert app.jobs(name="queuety:undo")[0].payload["payload"] == record.payload


def test_so_does_an_undo_job_that_replaces_a_skipped_one(database):
    class SkipFirstUndo:
        @hookimpl
        def queuety_global_middleware(self):
            return [self]

        def handle(self, job, next):
            if current().id == 2:
                raise Skip
            return next(job)

    seen.clear()
    with Queuety("clocked://", plugins=[database, SkipFirstUndo()]) as app:
        edit.job(Edit(name="Bo"), user=7).dispatch(group="acme")
        drain(app)
        database.now += 5
        drain(app)
        assert (app.get(2).state, seen) == ("skipped", [CALL, CALL, 7])


def test_a_record_builds_the_job_that_was_pushed(app, record):
    for copy in (record, pickle.loads(pickle.dumps(record))):
        assert app.build(copy.name, copy.stored_payload).change.model_fields_set == {"name"}
