"""What providers give, in what order they close, and what is refused."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import dataclasses
import functools
import pickle
import threading
from typing import TYPE_CHECKING, Annotated

import pydantic
import pytest

from queuety import (
    Dispatchable,
    Fail,
    Inject,
    InvalidArgument,
    InvalidState,
    Queuety,
    chunked,
    current,
    job,
    step,
)

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

seen = []
variable = contextvars.ContextVar("variable")


@pytest.fixture(autouse=True)
def _forget():
    seen.clear()


@contextlib.contextmanager
def noted(name):
    seen.append(f"open {name}")
    try:
        yield name
    except BaseException as error:
        seen.append(f"{name} saw {type(error).__name__}")  # And does not pass it on.
    seen.append(f"close {name}")


async def engine():
    with noted("engine") as value:
        yield value


def session(engine: Annotated[str, Inject(engine, scope="process")]):
    with noted("session"):
        yield f"session of {engine}"


Sessions = Annotated[str, Inject(session)]


@job(unique=True, max_attempts=1)
def index(session: Sessions, page: int, again: Session = Inject(session)):
    assert page and session is again
    return session, page


@job(max_attempts=1)
async def index_async(session: Annotated[Session, Inject(defined_later)], page: int):
    assert page
    return session, page


def defined_later(session: Sessions):
    return session


@pytest.mark.parametrize("function", [index, index_async])
def test_values_are_given_and_closed_and_are_no_part_of_the_payload(function):
    with Queuety("memory://") as app:
        done, failed = function.dispatch(3), function.dispatch(page=0)
        app.process_next(), app.process_next()
        assert done.result(0) == ("session of engine", 3)
        assert app.get(failed).state == "failed"
        assert app.get(done).payload == {"page": 3}
        assert [*app.job_type(function).schema["properties"]] == ["page"]
        with pytest.raises(TypeError, match="session"):
            function.dispatch(page=3, session="mine")
    assert seen == [
        *("open engine", "open session", "close session"),
        *("open session", "session saw AssertionError", "close session", "close engine"),
    ]
    assert pickle.loads(pickle.dumps(function.job(3))) == function.job(3)


def plain():
    variable.set("set")
    return "value"


def generator():
    token, thread = variable.set("set"), threading.get_ident()
    yield "value"
    variable.reset(token)
    assert thread == threading.get_ident()


async def coroutine():
    return plain()


async def async_generator():
    token, task = variable.set("set"), asyncio.current_task()
    seen.append(task)
    yield "value"
    variable.reset(token)
    assert task is asyncio.current_task()


@dataclasses.dataclass
class Unhashable:
    def __call__(self):
        yield plain()


KINDS = [plain, generator, coroutine, async_generator, Unhashable(), lambda: coroutine()]
KINDS += [contextlib.contextmanager(generator), contextlib.asynccontextmanager(async_generator)]


@pytest.mark.parametrize("provider", [*KINDS, functools.partial(async_generator)])
def test_each_kind_of_provider_serves_both_kinds_of_job_and_shares_their_context(queuety, provider):
    @job
    def blocking(value: Annotated[str, Inject(provider)]):
        return value, variable.get()

    @job
    async def awaiting(value: Annotated[str, Inject(provider)]):
        assert seen in ([], [asyncio.current_task()])
        return value, variable.get()

    ids = awaiting.dispatch(), blocking.dispatch()
    queuety.drain(raise_errors=True)
    assert [id.result(0) for id in ids] == [("value", "set")] * 2


def test_a_fastapi_dependency_is_used_as_it_is(queuety):
    Depends = pytest.importorskip("fastapi").Depends

    async def get_user(name: Annotated[str, Depends(plain)], db=Depends(session), limit=5):  # noqa: B008
        yield name, db, limit

    @job
    async def greet(user=Inject(get_user)):
        return user

    id = greet.dispatch()
    queuety.drain(raise_errors=True)
    assert id.result(0) == ("value", "session of engine", 5)


class Base(Dispatchable, max_attempts=1):
    session: Annotated[Session, Inject(session)]

    async def handle(self):
        return self.session


class Index(Base):
    page: int
    other: str = Inject(plain)

    async def handle(self):
        assert self.page
        return await super().handle(), self.other

    def failed(self, error):
        seen.append(f"failed with {self.other}")


@job
@dataclasses.dataclass(frozen=True)
class Frozen:
    page: int
    session: Session = Inject(session)

    def handle(self):
        return self.session


@job
class Model(pydantic.BaseModel):
    page: int
    session: str = Inject(session)

    def handle(self):
        return self.session


def test_fields_are_injected_for_handle_and_failed(queuety):
    ids = queuety.app.push_many([Index(page=1), Frozen(1), Model(page=1), Index(page=0)])
    queuety.drain()
    value = "session of engine"
    assert [id.result(0) for id in ids[:3]] == [(value, "value"), value, value]
    assert [queuety.app.get(id).payload for id in ids[:3]] == [{"page": 1}] * 3
    assert seen[-3:] == ["open session", "failed with value", "close session"]
    assert seen.count("open session") == 5


def test_a_direct_call_takes_the_values_from_its_caller():
    assert index("mine", 1, "mine") == ("mine", 1)
    assert asyncio.run(Index(page=1, session="a", other="b").handle()) == ("a", "b")
    with pytest.raises(InvalidState, match='give it "session"'):
        Frozen(1).handle()
    assert seen == []


def unreachable():
    raise ConnectionError("no route")


async def fails_to_commit():
    yield "value"
    raise ConnectionError("no route")


def gives_up():
    raise Fail("for good")


@pytest.mark.parametrize("function", [index, index_async])
@pytest.mark.parametrize(
    ("provider", "error"),
    [
        (unreachable, "The provider unreachable raised ConnectionError: no route"),
        (fails_to_commit, "fails_to_commit raised ConnectionError in its clean-up: no route"),
        (gives_up, "Fail: for good"),
    ],
)
def test_a_provider_that_raises_fails_the_attempt_and_is_named(queuety, function, provider, error):
    queuety.override(session, provider)
    function.dispatch(1)
    (record,) = queuety.drain()
    assert (record.state, record.attempts) == ("failed", 1)
    assert error in record.error


def test_failed_is_called_when_a_provider_is_the_cause(queuety):
    queuety.override(engine, unreachable)
    Index(page=1).dispatch()
    queuety.drain()
    assert seen == ["failed with value"]


def test_a_decorator_below_job_and_an_undo_get_the_values(queuety):
    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    @job
    @logged
    async def wrapped(first: int, session: Sessions, page: int):
        return first, session, page

    @job
    def order(session: Sessions):
        step("book", lambda: 1, undo=lambda _: seen.append(f"undone in {session}"))
        raise Fail("no")

    id = wrapped.dispatch(1, 2)
    order.dispatch()
    queuety.drain()
    assert id.result(0) == (1, "session of engine", 2)
    assert "undone in session of engine" in seen


def test_a_chunked_function_gets_its_values_once_for_each_call(queuety):
    @chunked(size=3, wait=0)
    async def embed(session: Sessions, pages: list[int]) -> list[str]:
        seen.append("call")
        return [f"{page} in {session}" for page in pages]

    ids = [embed.options(priority=1).dispatch(page) for page in range(3)]
    queuety.drain(raise_errors=True)
    assert [id.result(0) for id in ids] == [f"{page} in session of engine" for page in range(3)]
    assert seen.count("open session") == seen.count("call") == seen.count("close session")


def test_process_scope_lives_on_the_tests_loop_and_ends_with_it(queuety):
    async def pool(engine: Annotated[str, Inject(engine, scope="process")]):
        with pytest.raises(InvalidState):
            current()
        with noted("pool"):
            yield asyncio.get_running_loop()
            await asyncio.sleep(0.01)

    @job
    async def query(loop: Annotated[object, Inject(pool, scope="process")]):
        assert loop is asyncio.get_running_loop()

    async def test():
        for _ in range(2):
            await query.dispatch_async()
            await queuety.drain_async(raise_errors=True)

    for _ in range(2):
        asyncio.run(test())
        assert seen == ["open engine", "open pool", "close pool", "close engine"]
        seen.clear()
    with asyncio.Runner() as runner:  # Its loop stands still as the fixture ends.
        runner.run(test())
        queuety.app.close()
        assert seen[2:] == ["close pool", "close engine"]


def test_a_mistaken_definition_is_refused():
    with pytest.raises(InvalidArgument, match="without calling it"):
        Inject(generator())
    with pytest.raises(InvalidArgument, match='"attempt" or "process"'):
        Inject(plain, scope="job")
    with pytest.raises(InvalidArgument, match="as the default instead"):

        @job
        @dataclasses.dataclass
        class Asks:
            session: Sessions

            def handle(self): ...
