"""Sagas on real workers, which crash, are killed, and are told to cancel."""

import os
import random
import signal as signals
import time
from collections import Counter

import pytest

from queuety_durable import signal, steps_of
from support.waiting import until

JOBS = """
    import queuety_durable as durable
    from queuety_durable import aio


    def act(event, name):
        key = durable.idempotency_key()
        note(event, job=current().id, name=name, key=key)
        return {"name": name, "by": os.getpid()}

    def slowly(event, name):
        time.sleep(0.03)
        return act(event, name)

    def take_back(value):
        slowly("undo", value["name"])

    async def later(event, name):
        await asyncio.sleep(0.03)
        return act(event, name)

    def take_back_later(value):
        return later("undo", value["name"])

    @job(max_attempts=1)
    def saga(fails: bool):
        for name in "abcde":
            durable.step(name, lambda: slowly("do", name), undo=take_back)
            note("stored", job=current().id, name=name)
            if name == "b":
                durable.sleep("nap", 0.05)
        if fails:
            raise ValueError("no")

    @job(max_attempts=1)
    async def async_saga(fails: bool):
        for name in "abcde":
            await aio.step(name, lambda: later("do", name), undo=take_back_later)
            note("stored", job=current().id, name=name)
            if name == "b":
                await aio.sleep("nap", 0.05)
        if fails:
            raise ValueError("no")

    ENDINGS = {
        "crash": lambda: os._exit(9),
        "hang": lambda: (note("hanging", job=current().id), time.sleep(600)),
    }

    @job(max_attempts=1)
    def doomed(ending: str):
        for name in "ab":
            durable.step(name, lambda: act("do", name), undo=take_back)
        if ending == "wait":
            return durable.wait_for("go")
        durable.step("last", ENDINGS[ending], undo=take_back)

    @job(max_attempts=1)
    async def async_doomed():
        for name in "ab":
            await aio.step(name, lambda: later("do", name), undo=take_back_later)
        note("hanging", job=current().id)
        await aio.step("last", lambda: asyncio.sleep(600))
"""


def all_ended(app):
    stats = app.stats()
    return stats.pending + stats.processing == 0


def without_repeats(names):
    return "".join(name for index, name in enumerate(names) if names[index - 1 : index] != [name])


@pytest.mark.slow
def test_with_workers_killed_at_random_no_stored_step_runs_again(project):
    rng = random.Random(7)
    project.define(JOBS)
    project.configure(threads=4, lease=1)
    failing, kills = {}, 0
    while kills < 2:
        for name in ("saga", "async_saga"):
            failing |= {project.push(name, {"fails": f}): f for f in (True, False)}
        seen, worker = len(project.events()), project.work()
        enough = seen + rng.randrange(3, 45)
        until(lambda: len(project.events()) >= enough, what="steps")  # noqa: B023
        time.sleep(rng.uniform(0, 0.03))
        os.killpg(worker.pid, signals.SIGKILL)
        worker.wait()
        kills += bool(project.app.stats().processing)  # One that found no job running is repeated.
    project.work()
    until(lambda: all_ended(project.app), timeout=90, what="every saga and undo")

    jobs = project.app.jobs()
    assert any(attempt.outcome == "lost" for job in jobs for attempt in job.history)
    assert Counter(job.state for job in jobs) == {"done": len(failing), "failed": len(failing) // 2}
    for job_id, fails in failing.items():
        events = [event for event in project.events() if event["job"] == job_id]
        stored, keys = set(), {}
        for event in events:
            if event["event"] == "stored":
                stored.add(event["name"])
                continue
            assert event["event"] == "undo" or event["name"] not in stored, events
            assert keys.setdefault((event["event"], event["name"]), event["key"]) == event["key"]
        order = [
            e["name"] if e["event"] == "do" else e["name"].upper() for e in events if "key" in e
        ]
        assert without_repeats(order) == ("abcdeEDCBA" if fails else "abcde")


@pytest.mark.slow
def test_a_crash_on_the_last_attempt_and_every_kind_of_cancel_undo_in_reverse(sqlite_project):
    project, app = sqlite_project, sqlite_project.app
    project.define(JOBS)
    project.work()
    crashed = project.push("doomed", {"ending": "crash"})
    waiting, signalled = (project.push("doomed", {"ending": "wait"}) for _ in range(2))
    until(lambda: "the signal" in app.why(waiting) and "the signal" in app.why(signalled))
    app.cancel(waiting)
    signal(app, signalled, "go", 1)
    running = []
    for name, payload in [("doomed", {"ending": "hang"}), ("async_doomed", {})]:
        running.append(project.push(name, payload))
        until(lambda: len(project.events("hanging")) == len(running), what="a job to hang")
        app.cancel(running[-1])
    until(lambda: all_ended(app), what="every undo")

    assert project.wait(signalled).result == 1
    assert [app.get(i).state for i in (crashed, waiting, *running)] == [
        "failed",
        *["cancelled"] * 3,
    ]
    for job_id in (crashed, waiting, *running):
        assert [e["name"] for e in project.events("undo") if e["job"] == job_id] == ["b", "a"]
        assert [step.state for step in steps_of(app, job_id)][:2] == ["undone", "undone"]
