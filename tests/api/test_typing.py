"""A user's program passes strict type checkers, which also catch its mistakes."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.postgres import missing

pytestmark = pytest.mark.timeout(600)

ROOT = Path(__file__).parents[2]

PROGRAM = """\
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, assert_type

from queuety import Chain, Dispatchable, Job, JobFailed, JobRecord, Middleware, Queuety, RateLimited
from queuety import Timeout, Worker, aio, current, job, step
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
assert_type(Send(to="a").dispatch(delay=30), int)
assert_type(resize("a.png"), str)
assert_type(resize.dispatch("a.png", width=1), int)
assert_type(app.push_many([Plain(1), resize.job("a.png")], priority=1), list[int])
assert_type(app.jobs(state="failed"), list[JobRecord])
assert_type(Chain(Plain(1), Plain(2)), Chain)
assert_type(Worker(app), Worker)
step("count", lambda: 3)


async def main() -> None:
    assert_type(await app.aio.push(Send(to="a"), delay=1), int)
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
