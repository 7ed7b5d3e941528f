"""Debounce, expiry, schedules, children, events and logs, with each other and by each way in."""

import asyncio
import json
import logging
from datetime import timedelta

import pytest
import sqlalchemy as sa
from starlette.testclient import TestClient

from queuety_core import Fail, InvalidArgument, Queuety, job
from queuety_dashboard import create_app
from queuety_durable import aio, child, sleep, step, steps_of
from queuety_events import aio as events_aio
from queuety_events import emit, events_of, follow
from queuety_flows import Batch, Chain, flow_jobs, get_flow
from queuety_logs import logs_of
from queuety_schedule import set_schedule
from support.clocked import drain

log = logging.getLogger("shop")
LOGS = {"logs": {"store": True}}


@job
def say(text: str):
    emit(text)
    log.info(text)
    return text


@job(name="together.gather")
async def gather(text: str):
    emit("before")
    said = await aio.child("both", Batch([say.job(text), say.job("again")]))
    emit(said)
    return said


@job
def nap(text: str):
    emit(text)
    log.info("dozing")
    sleep("nap", 100)
    emit("awake")
    return child("say", say.job(text))


@job
def regret():
    def undo(value):
        emit("undoing")
        log.info("undoing")

    emit("doing")
    step("do", lambda: 1, undo=undo)
    raise Fail("No.")


@pytest.fixture
def queuety_options():
    return {"settings": LOGS}


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def app(request):
    with Queuety(request.getfixturevalue(f"{request.param}_url"), settings=LOGS) as app:
        yield app


def values(app, job_id):
    return [event.value for event in events_of(app, job_id)]


def messages(app, job_id):
    return [line.message for line in logs_of(app, job_id)]


def test_through_aio(app):
    async def main():
        options = {"unique": "key", "debounce": 600, "expires": 600}
        ids = {await app.aio.push(gather.job(text), **options) for text in ("old", "new")}
        [job_id] = ids
        await app.aio.run_now(job_id)
        following = asyncio.create_task(collect(job_id))
        while await app.aio.process_next():
            pass
        return job_id, await following

    async def collect(job_id):
        return [event.value async for event in events_aio.follow(app, job_id)]

    job_id, seen = asyncio.run(main())
    assert seen == ["before", ["new", "again"]]
    members = flow_jobs(app, steps_of(app, job_id)[0].flow_id)
    assert [(values(app, m.id), messages(app, m.id)) for m in members] == [
        (["new"], ["new"]),
        (["again"], ["again"]),
    ]
    assert app.scan("unique:") == {} and app.driver.scan_cells("expiry:", limit=1) == []


def test_through_the_json_api(app):
    client = TestClient(create_app(app, authorize=lambda request: True))

    def push(text, **options):
        body = {"name": "together.gather", "payload": {"text": text}, **options}
        return client.post("/api/jobs", json=body)

    first = push("old", unique="key", debounce=600, debounce_max=900).json()["id"]
    assert push("new", unique="key", debounce=0, expires=600).json()["id"] == first
    late = push("late", expires="2001-01-01T00:00:00Z").json()["id"]
    for options, words in [
        ({"debounce": 5}, "needs a key"),
        ({"unique": "k", "debounce": 5, "debounce_max": 1}, "at least debounce"),
        ({"debunce": 5}, "debounce"),
        ({"expires": [1]}, "expires"),
    ]:
        answer = push("bad", **options)
        assert answer.status_code == 400 and words in answer.json()["error"]
    drain(app)

    assert "expired" in client.get(f"/api/jobs/{late}").json()["reason"]
    events = client.get(f"/api/jobs/{first}/events?after=1").json()
    assert [event["value"] for event in events["events"]] == [["new", "again"]]
    [shown] = client.get(f"/api/jobs/{first}/steps").json()["steps"]
    member = flow_jobs(app, shown["flow_id"])[0].id
    assert client.get(f"/api/jobs/{member}/logs").json()["lines"][0]["message"] == "new"


def test_in_the_callers_transaction(sql_url):
    engine = sa.create_engine(sql_url.replace("postgresql:", "postgresql+psycopg:"))
    with Queuety(sql_url) as app, engine.connect() as connection:
        app.stats()
        for end in (connection.rollback, connection.commit):
            assert app.stats().pending == 0 and app.scan("unique:") == {}
            jobs = [say.job("old"), say.job("new")]
            ids = app.push_many(jobs, unique="k", debounce=0, expires=600, connection=connection)
            flow = Chain(say.job("a"), say.job("b")).dispatch(expires=600, connection=connection)
            end()
        drain(app)
        assert (values(app, ids[0]), get_flow(app, flow).done) == (["new"], 2)
    engine.dispose()


def test_on_the_fixtures_clock(queuety):
    app, start = queuety.app, queuety.now
    first = app.push(nap.job("one"), unique="key", debounce=10)
    queuety.advance(20)
    second = app.push(nap.job("two"), unique="key", debounce=10)
    queuety.advance(1000)

    def seconds(entries):
        """An entry is dated back by the real moment that it waited to be stored, so round."""
        return [round((entry.at - start).total_seconds(), -1) for entry in entries]

    assert [app.get(id).result for id in (first, second)] == ["one", "two"]
    assert seconds(follow(app, first)) == [10, 110]
    assert seconds(follow(app, second)) == [110, 210]
    assert seconds(logs_of(app, first)) == [10, 110, 110]


def test_a_schedules_runs_expire_in_a_paused_queue(queuety):
    set_schedule(queuety.app, "talk", say.job("tick"), every=60, expires=timedelta(seconds=10))
    queuety.app.pause("default")
    queuety.advance(200)
    queuety.app.resume("default")
    queuety.advance(60)

    states = [run.state for run in queuety.pushed(say)]
    assert (states[:3], states[-1]) == (["cancelled"] * 3, "done")
    with pytest.raises(InvalidArgument, match="needs a key"):
        set_schedule(queuety.app, "bad", say.job("tick"), every=60, debounce=5)


def test_what_an_undo_emits_and_logs_belongs_to_the_undo_job(app):
    job_id = app.push(regret.job(), unique="key", debounce=0, expires=600)
    drain(app)

    [undo] = app.jobs(name="queuety:undo")
    assert (undo.state, values(app, job_id)) == ("done", ["doing"])
    assert (values(app, undo.id), messages(app, undo.id)) == (["undoing"], ["undoing"])


@pytest.mark.slow
def test_on_the_command_line(sqlite_project):
    project = sqlite_project
    project.define("""
        from queuety_events import emit

        @job
        def talk(text: str):
            for _ in range(1001):
                emit(text)
    """)
    options = ["--unique", "key", "--debounce", "0", "--debounce-max", "1m", "--expires", "1h"]
    text = "new\n\x1b[31m\x9b"
    assert project.run("push", "jobs.talk", json.dumps({"text": text}), *options).stdout == "1\n"
    project.work("--burst")

    lines = project.run("events", 1, "--follow", "--after", 999).stdout.splitlines()
    assert [(line.split()[0], line.isprintable()) for line in lines] == [
        ("1000", True),
        ("1001", True),
    ]
    listed = json.loads(project.run("events", 1, "--json").stdout)
    assert [event["value"] for event in listed] == [text] * 1001
    assert project.run("events", 2).returncode == 1


@pytest.mark.slow
def test_commands_mask_events_and_steps_unless_asked_for_json(sqlite_project):
    project = sqlite_project
    project.define("""
        from queuety_durable import step
        from queuety_events import emit

        @job
        def log_in(password: str):
            emit(step("greet", lambda: f"sent {password}"))
    """)
    project.run("push", "jobs.log_in", json.dumps({"password": "swordfish"}))
    project.burst()

    for command in ("events", "steps"):
        assert "sent ••••••" in project.run(command, 1).stdout
        assert "sent swordfish" in project.run(command, 1, "--json").stdout
