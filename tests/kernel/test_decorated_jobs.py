"""A decorator under @job sees the call as its author wrote it. One above it is refused."""

import copy
import functools
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any
from unittest import mock

import pytest

from queuety_core import InvalidArgument, PayloadError, job
from queuety_core.jobs.modules import import_modules


def showing_the_call(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return [list(args), kwargs]

    return wrapper


def with_db(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **{"db": "session", **kwargs})

    return wrapper


def result_of(app, item):
    app.push(item)
    record = app.process_next()
    assert record.state == "done", record.error or record.reason
    return record.result


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [((1,), {}), ((), {"order": 1}), ((1, "a"), {}), ((1,), {"note": "a", "rush": False})],
)
def test_arguments_arrive_by_position_by_keyword_or_not_at_all(memory, args, kwargs):
    @job
    @showing_the_call
    def ship(order: int, note: str = "", *, rush: bool = False): ...

    assert result_of(memory, ship.job(*args, **kwargs)) == ship(*args, **kwargs)
    assert result_of(memory, copy.copy(ship.job(*args, **kwargs))) == ship(*args, **kwargs)
    assert [*memory.get(1).payload] == ["order", "note", "rush"]


def test_a_decorator_may_supply_an_argument_of_any_type(memory):
    marker = object()

    def optional(order: int, db=None):
        return db

    def required(order: int, db: socket.socket):
        return db

    def unresolved(order: int, db: "Session" = marker):  # noqa: F821
        return db

    for function in (optional, required, unresolved):
        decorated = job(with_db(function))
        assert result_of(memory, decorated.job(1)) == "session"
        memory.push(decorated, {"order": 1})
        assert memory.process_next().result == "session"
        with pytest.raises(PayloadError, match='"order" is missing'):
            memory.push(decorated, {})
        with pytest.raises(PayloadError, match='"order"'):
            decorated.dispatch("one")


def test_a_decorator_may_supply_the_first_argument(memory):
    def save(db, order: int):
        return [db, order]

    decorated = job(functools.wraps(save)(lambda *args: save("session", *args)))
    assert result_of(memory, decorated.job(1)) == ["session", 1]


def with_first(function):
    return functools.wraps(function)(lambda *args, **kwargs: function("session", *args, **kwargs))


@pytest.mark.parametrize("annotation", [socket.socket, Any, "Missing", str])
def test_arguments_after_a_supplied_one_go_to_their_own_parameters(memory, annotation):
    @job(group_by="tenant")
    @with_first
    def bill(session: annotation, tenant: uuid.UUID, price: float, count: int, note: str = ""):
        return repr((session, tenant, price, count, note))

    tenant = uuid.UUID(int=7)
    for args, kwargs in [((tenant, 2.5, 3), {}), ((tenant, 2.5), {"count": 3})]:
        job_id = bill.dispatch(*args, **kwargs)
        assert memory.process_next().result == bill(*args, **kwargs)
        record = memory.get(job_id)
        assert record.payload == {"tenant": str(tenant), "price": 2.5, "count": 3, "note": ""}
        assert record.group == str(tenant)


def test_a_decorator_may_turn_the_first_argument_into_an_object(memory):
    def greet(user: socket.socket, times: float = 1.0):
        return [user, times]

    loading = job(functools.wraps(greet)(lambda name: greet(f"user {name!r}")))
    for name in ("bo", 7):
        assert result_of(memory, loading.job(name)) == loading(name)


@pytest.mark.parametrize("option", ["group_by", "sequence_by"])
def test_a_key_is_never_guessed_among_parameters_without_annotations(memory, option):
    @job(**{option: "tenant"})
    @with_first
    def index(session, tenant, path): ...

    with pytest.raises(InvalidArgument, match=r'"tenant", which is a key\. Give that one by'):
        index.dispatch("acme", "a.pdf")
    record = memory.get(index.dispatch(tenant="acme", path="a.pdf"))
    assert (record.group or record.options["sequence"]) == "acme"


def test_a_wrapper_that_takes_only_keywords_gets_them(memory):
    def ship(order: int): ...

    decorated = job(functools.wraps(ship)(lambda **kwargs: kwargs))
    assert result_of(memory, decorated.job(1)) == {"order": 1}


def test_a_left_out_argument_keeps_its_value_when_a_deploy_changes_the_default(memory):
    def deploy(default):
        @job
        @with_db
        def purge(db, dry_run: bool = default):
            return dry_run

        return purge

    deploy(True).dispatch()
    deploy(False)
    assert memory.process_next().result is True


def test_a_wrapped_generator_fails_unless_its_decorator_runs_it(memory):
    def rows(db="own"):
        yield db

    listed = job(functools.wraps(rows)(lambda: list(rows())))
    assert result_of(memory, listed.job()) == ["own"]
    job(with_db(rows), max_attempts=1).dispatch()
    record = memory.process_next()
    assert record.state == "failed"
    assert "uses yield" in str(record.error)


def test_a_job_behind_a_plain_job_function_still_checks_its_arguments():
    @job
    def ship(order: int): ...

    with pytest.raises(TypeError, match="order"):
        job(name="ship.again")(ship).job()


MODULE = """
import functools
from queuety_core import job

def wrapping(function):
    return functools.wraps(function)(lambda *args: function(*args))

def hiding(function):
    return lambda: function()

@job
@wrapping
def below(): ...

def plain(): ...
plain_job = job(wrapping(plain))
"""


@pytest.mark.parametrize("decorator", ["wrapping", "hiding", "functools.cache"])
@pytest.mark.slow
def test_a_job_is_never_run_without_a_decorator_above_it(sqlite_project, decorator):
    project = sqlite_project
    project.define(f"{MODULE}\n@{decorator}\n@job\ndef above(): ...")
    job_id = project.app.push("jobs.above")
    code = "from queuety_core import Queuety; Queuety().process_next()"
    inline = subprocess.run([sys.executable, "-c", code], cwd=project.folder, capture_output=True)

    for text in (
        project.run("check").stderr,
        project.run("work", "--burst").stderr,
        inline.stderr.decode(),
    ):
        assert "jobs.above has a decorator above @job" in text
    assert project.app.get(job_id).state == "pending"


def test_decorators_below_job_and_a_mock_in_its_place_are_no_obstacle(
    tmp_path, monkeypatch, memory
):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("decorated.py").write_text(MODULE)
    import_modules(["decorated"], tmp_path)
    memory.push("decorated.below")
    with mock.patch("decorated.below"):
        assert memory.process_next().state == "done"
