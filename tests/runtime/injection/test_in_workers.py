"""Providers in real workers, which are stopped, killed and given jobs that must be cut short."""

import subprocess
import sys

import pytest

from support.waiting import until
from support.workers import is_gone

JOBS = """
from typing import Annotated
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from queuety import Inject, Timeout

async def get_engine():
    note("engine opened")
    await asyncio.sleep(0.1)  # So that other threads ask for it meanwhile.
    engine = create_async_engine("sqlite+aiosqlite:///shop.db")
    yield engine
    await engine.dispose()
    note("engine closed")

def get_model(engine=Inject(get_engine, scope="process")):
    note("model opened")
    yield "model"
    note("model closed")

async def get_session(engine=Inject(get_engine, scope="process")):
    async with AsyncSession(engine) as session:
        try:
            yield session
        except BaseException as error:
            await session.rollback()
            note("session saw", job=current().id, error=type(error).__name__)
            raise

def get_file():
    try:
        yield "file"
    except BaseException as error:
        note("file saw", job=current().id, error=type(error).__name__)
        raise

def limit(how):
    return [Timeout(seconds=1)] if how == "timeout" else []

@job(max_attempts=1, middleware=limit)
async def index(
    session: Annotated[AsyncSession, Inject(get_session)], how="", file=Inject(get_file)
):
    note("started", job=current().id)
    assert how != "fail"
    while how and not Path("gate-go").exists():
        await asyncio.sleep(0.01)
    return await session.scalar(text("select 7"))

@job(max_attempts=1, middleware=limit)
def render(
    how="",
    session=Inject(get_session),
    file=Inject(get_file),
    model=Inject(get_model, scope="process"),
):
    note("started", job=current().id)
    assert how != "fail"
    if how:
        gate("go")
    return 7
"""


def lifetimes(project):
    events = project.events()
    return [it["event"] for it in events if it["event"].endswith(("opened", "closed"))]


def started(project, id):
    return until(lambda: [it for it in project.events("started") if it["job"] == id])[-1]


def test_process_scope_opens_once_for_many_threads_and_closes_at_exit(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(threads=8)
    ids = [project.push(name) for name in ("index", "render") * 12]
    project.burst()
    assert {id.result(0) for id in ids} == {7}
    assert lifetimes(project) == ["engine opened", "model opened", "model closed", "engine closed"]


@pytest.mark.slow
def test_process_scope_closes_as_a_program_that_called_process_next_exits(sqlite_project):
    sqlite_project.define(JOBS)
    sqlite_project.push("render")
    program = "import queuety; assert queuety.Queuety().process_next().state == 'done'"
    subprocess.run([sys.executable, "-c", program], cwd=sqlite_project.folder, check=True)
    assert lifetimes(sqlite_project)[2:] == ["model closed", "engine closed"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "stop"), [("index", "CancelledError"), ("render", "Interrupt")])
def test_clean_up_sees_a_failure_a_timeout_and_a_cancel(sqlite_project, name, stop):
    project = sqlite_project
    project.define(JOBS)
    project.configure(lease=3)
    worker = project.work()
    failed, late, cancelled = (
        project.push(name, {"how": it}) for it in ("fail", "timeout", "wait")
    )
    started(project, cancelled)
    project.app.cancel(cancelled)

    assert project.wait(cancelled).state == "cancelled"
    assert "JobTimeout" in project.wait(late).error
    for event in ("session saw", "file saw"):
        found = {it["job"]: it["error"] for it in project.events(event)}
        assert found == {failed: "AssertionError", late: stop, cancelled: stop}
    assert worker.stop() == 0
    assert len(project.events("engine opened")) == len(project.events("engine closed"))


@pytest.mark.slow
def test_a_job_whose_worker_is_killed_gets_new_values_in_the_next(project):
    project.define(JOBS)
    project.configure(lease=2)
    id = project.push("index", {"how": "wait"})
    first = project.work()
    runner = started(project, id)["pid"]
    first.kill()
    until(lambda: is_gone(runner))
    project.open_gate("go")
    second = project.work()

    assert id.result(timeout=60) == 7
    assert second.stop() == 0
    assert lifetimes(project) == ["engine opened", "engine opened", "engine closed"]


@pytest.mark.parametrize(
    ("providers", "problem"),
    [
        (
            "def a(it: 'Annotated[int, Inject(b)]'): ...\ndef b(it=Inject(a)): ...",
            "in a circle: b -> a -> b",
        ),
        pytest.param(
            "def a(): ...\ndef b(it=Inject(a)): ...",
            'b has scope="process", so it cannot take a',
            marks=pytest.mark.slow,
        ),
        pytest.param("def b(request): ...", 'b takes "request"', marks=pytest.mark.slow),
    ],
)
def test_check_refuses_providers_that_could_not_work(sqlite_project, providers, problem):
    scope = "attempt" if "circle" in problem else "process"
    sqlite_project.define(
        f"from typing import Annotated\nfrom queuety import Inject\n{providers}\n"
        f"@job\ndef index(it=Inject(b, scope={scope!r})): ..."
    )
    done = sqlite_project.run("check")
    assert done.returncode != 0
    assert "jobs.index: " in done.stderr and problem in done.stderr
