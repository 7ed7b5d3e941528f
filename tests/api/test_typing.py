"""A user's program passes strict type checkers, which also catch its mistakes."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.postgres import missing

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

ROOT = Path(__file__).parents[2]

PROGRAM = """\
import functools
import sqlite3
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, assert_type

from queuety import Chain, Dispatchable, Job, JobFailed, JobRecord, Middleware, Queuety, RateLimited
from queuety import Inject, JobId, Timeout, Worker, aio, child, current, job, step
from queuety import chunked
from queuety import Timeot as Timeot  # wrong
from queuety.testing import QueuetyFixture


class Log:
    def handle(self, job: Job, next: Any) -> None:
        next(job)


class Send(Dispatchable, queue="emails", backoff=[1, timedelta(minutes=1)]):
    to: str
    tags: list[str] = field(default_factory=list[str])

    def middleware(self) -> list[Middleware]:
        return [Timeout(seconds=30), RateLimited(max=1, window=1), Log()]

    async def handle(self) -> str:
        current().progress(0.5)
        return self.to

    def failed(self, error: JobFailed) -> None:
        print(error.message)


@job(queue="images", middleware=[Log()], backoff=lambda attempt: attempt * 2)
def resize(path: str, width: int = 800) -> str:
    return path * width


@job
@dataclass
class Plain:
    count: int

    def handle(self) -> None: ...


app = Queuety("memory://")
assert_type(Send(to="a").dispatch(delay=30), JobId[str])
assert_type(resize("a.png"), str)
assert_type(resize.dispatch("a.png", width=1), JobId[str])
assert_type(app.push_many([Plain(1), resize.job("a.png")], priority=1), list[JobId[Any]])
assert_type(app.jobs(state="failed"), list[JobRecord])
assert_type(Chain(Plain(1), Plain(2)), Chain)
assert_type(Worker(app), Worker)
assert_type(step("count", lambda: len("a")), int)


async def main() -> None:
    assert_type(await app.aio.push(Send(to="a"), delay=1), JobId[str])
    assert_type(await app.aio.jobs(limit=1), list[JobRecord])
    await app.aio.push(Send(to="a"), delay="soon")  # wrong
    await aio.sleep("nap", "long")  # wrong


def test_it(queuety: QueuetyFixture) -> None:
    assert_type(queuety.assert_pushed(Send, {"to": "a"}), JobRecord)


Send(to=1)  # wrong
Send(to="a", too="b")  # wrong
Send()  # wrong
Send(to="a").dispatch(delay="soon")  # wrong
resize.dispatch("a.png", width="wide")  # wrong
resize.job()  # wrong
Plain(count="1")  # wrong
Timeout(seconds="long")  # wrong
step("count", 3)  # wrong
app.push(Plain(1), qeue="a")  # wrong


class Eager(Dispatchable, max_attempts="many"): ...  # wrong


@job(unique=True, debounce=5)
def index(page: int) -> None: ...


app.push(index.job(1), expires=timedelta(hours=1))
app.push(index.job(1), expires="soon")  # wrong


@dataclass
class Quote:
    cents: int

    def close(self) -> None: ...


@job(middleware=lambda: [Log()], failed=print)
def price(cents: int) -> Quote:
    return Quote(cents)


@job
async def fetch(url: str) -> Quote:
    return Quote(len(url))


assert_type(price.dispatch(950).result(timeout=10), Quote)
assert_type(fetch.options(delay=5).dispatch("a").result(), Quote)
assert_type(app.result(app.push(fetch.job("a"))), Quote)
assert_type(app.result(7), Any)
assert_type(app.push(Plain(1)), JobId[None])
assert_type(app.push(price, {"cents": 1}), JobId[Any])
assert_type(child("a", price.job(1)), Quote)
assert_type(child("b", fetch.options(queue="q").job("a")), Quote)
assert_type(child("c", Send(to="a")), str)
assert_type(child("d", Chain(Plain(1))), Any)
later: Callable[[int], int] = price.dispatch
functools.partial(price.dispatch, 1)()
price.options(delay="soon")  # wrong
price.options(delay=1).dispatch("dear")  # wrong


async def results() -> None:
    assert_type(await price.options(delay=5).dispatch_async(950), JobId[Quote])
    assert_type(await app.aio.result(await fetch.dispatch_async("a")), Quote)
    assert_type(await Send(to="a").dispatch_async(delay=1), JobId[str])
    assert_type(await aio.step("a", lambda: fetch("a")), Quote)
    assert_type(await aio.step("b", lambda: price(1)), Quote)
    assert_type(await aio.child("c", fetch.job("a")), Quote)
    await fetch.dispatch_async(1)  # wrong


class Session:
    async def __aenter__(self) -> "Session":
        return self

    async def __aexit__(self, *_: object) -> None: ...


async def get_session() -> AsyncIterator[Session]:
    yield Session()


Database = Annotated[sqlite3.Connection, Inject(lambda: sqlite3.connect(""))]


@job
async def search(session: Annotated[Session, Inject(get_session)], page: int) -> str:
    return ""


@job(queue="q")
def both(session: Annotated[Session, Inject(get_session)], database: Database, page: int) -> int:
    return page


@job
def as_default(page: int, token: str = Inject(lambda: "t")) -> int:
    return page


class Embed(Dispatchable):
    session: Session = Inject(get_session)
    page: int

    def handle(self) -> int:
        return self.page


assert_type(search.dispatch(page=3), JobId[str])
assert_type(search.options(delay=1).dispatch(3), JobId[str])
assert_type(both.job(3).dispatch(), JobId[int])
assert_type(as_default.dispatch(3), JobId[int])
assert_type(Embed(page=3).dispatch(), JobId[int])
search.dispatch(page="3")  # wrong
search.dispatch()  # wrong
search.dispatch(Session(), 3)  # wrong
both.dispatch("3")  # wrong
Inject(get_session, scope="job")  # wrong


# None of these first parameters is taken for a resource.
@job
def ordinary(path: Path, quote: Quote, extra: dict[str, Any]) -> int:
    return 1


@job
def closes(quote: Quote, page: int) -> None: ...


@job
def anything(data: Any, page: int) -> None: ...


@job
def second(session: Annotated[Session, Inject(get_session)], data: Any) -> None: ...


assert_type(ordinary.dispatch(Path(), Quote(1), {}), JobId[int])
ordinary.dispatch(Quote(1), {})  # wrong
closes.dispatch(Quote(1), 1)
closes.dispatch(1)  # wrong
anything.dispatch("a", 1).result()
anything.dispatch(data="a", page=1)
second.dispatch(data=1)


@chunked(size=8, wait=0.1, queue="gpu")
def embed(pages: list[str], session: Annotated[Session, Inject(get_session)]) -> list[Quote]:
    return [Quote(1) for _ in pages]


@chunked()
async def rank(
    session: Annotated[Session, Inject(get_session)], pages: list[str]
) -> list[Quote | Exception]:
    return [Quote(1) for _ in pages]


@chunked()
def store(pages: list[str]) -> None: ...


assert_type(embed.dispatch("a"), JobId[Quote])
assert_type(rank.options(delay=1).dispatch("a"), JobId[Quote])
assert_type(store.dispatch("a"), JobId[None])
embed.dispatch(["a"])  # wrong
"""
WRONG = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(*command):
    Path("program.py").write_text(PROGRAM)
    done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_mypy_strict_finds_the_mistakes_and_nothing_else():
    # The cache outlives the test, since reading the libraries anew takes many seconds.
    cache = ROOT / ".mypy_cache" / "user-program"
    output = check("mypy", "--strict", "--cache-dir", cache, "program.py")
    assert set(map(int, re.findall(r"^program.py:(\d+): error", output, re.M))) == WRONG, output


def test_pyright_strict_finds_the_mistakes_and_nothing_else(monkeypatch):
    if not shutil.which("node"):
        missing("pyright needs node on PATH.")
    monkeypatch.setenv("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")
    Path("pyrightconfig.json").write_text('{"typeCheckingMode": "strict"}')
    output = check("pyright", "--outputjson", "--pythonpath", sys.executable, "program.py")
    found = json.loads(output)["generalDiagnostics"]
    assert {item["range"]["start"]["line"] + 1 for item in found} == WRONG, output
