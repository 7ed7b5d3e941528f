"""A bulk change takes no more jobs than its caller has named."""

import asyncio

import pytest

from queuety_core import InvalidArgument, job

BLANKS = [{}, {"group": None}, {"ids": None}, {"payload": {}}, {"meta": {}}]


@job(max_attempts=1)
def broken():
    raise ValueError


@pytest.mark.parametrize("method", ["retry_many", "cancel_many", "delete_many"])
def test_a_blank_filter_is_refused_even_beside_another(app, method):
    id = app.push("job")
    for filters in (*BLANKS, {"error": ""}, {"queue": "default", "name": None}):
        with pytest.raises(InvalidArgument, match="all=True"):
            getattr(app, method)(**filters)
    with pytest.raises(InvalidArgument, match="all=True"):
        asyncio.run(getattr(app.aio, method)(group=None))
    with pytest.raises(InvalidArgument, match="all must be True or False"):
        getattr(app, method)(all="false")
    assert getattr(app, method)(ids=[]) == getattr(app, method)(ids=[], all=True) == 0
    assert app.get(id).state == "pending"


def test_all_lets_a_blank_filter_match_every_job(app):
    for filters in BLANKS:
        app.push("job")
        assert app.delete_many(all=True, **filters) == 1


def test_a_retry_takes_cancelled_jobs_only_if_they_are_named(app):
    failed, by_state, by_id = app.push_many([broken.job()] * 3)
    app.process_next()
    app.cancel_many(ids=[by_state, by_id])
    assert app.retry_many(all=True, dry_run=True) == app.retry_many(queue="default") == 1
    assert [record.id for record in app.jobs(state="pending")] == [failed]
    assert app.retry_many(ids=[by_id]) == app.retry_many(state="cancelled") == 1


def test_the_commands_need_a_filter_or_all(sqlite_project):
    project = sqlite_project
    project.app.cancel(project.push("any"))
    assert "--all" in project.run("delete").stderr
    assert project.run("retry", "--all").stdout == "0 jobs retried.\n"
    assert project.run("delete", "--all").stdout == "1 job deleted.\n"
