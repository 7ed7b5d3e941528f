import asyncio
import json
import threading
from datetime import date

import httpx
import numpy
import pytest
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route

from queuety_core import (
    DatabaseUnavailable,
    Dispatchable,
    Fail,
    InvalidArgument,
    InvalidState,
    JobNotFound,
    Queuety,
    current,
)
from queuety_durable import sleep, step
from queuety_events import aio, emit, events_of, follow, is_full, server_sent_events, sse
from queuety_streams import poller
from support.dashboard import client_for, serving, text
from support.scripted import nothing, push, run
from support.waiting import until


class Agent(Dispatchable, name="events.Agent"):
    def handle(self):
        emit("planning")
        step("plan", lambda: emit("in the step"), undo=lambda _: emit("undoing"))
        emit("napping")
        sleep("first", 10)
        emit("woken")
        sleep("second", 10)
        emit("giving up")
        raise Fail("No.")


class Talk(Dispatchable, name="events.Talk"):
    api_key: str

    async def handle(self):
        for value in (f"<b>using {self.api_key}</b>", {"password": "hunter2"}):
            emit(value)


def emitting(*values):
    return lambda: [emit(value) for value in values]


def values(events):
    return [event.value for event in events]


def messages(body):
    """Parse server-sent events into a mapping of fields for each."""
    blocks = body.removesuffix("\n\n").split("\n\n")
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]


def test_a_follower_gets_past_events_then_live_ones_and_returns_at_the_end(app):
    go = threading.Event()
    job = push(app, lambda: [emit(date(2030, 1, 2)), go.wait(60), emit(None)])
    worker = threading.Thread(target=app.process_next)
    worker.start()
    events = follow(app, job)

    first = next(events)
    assert (first.number, first.attempt, first.value) == (1, 1, "2030-01-02")
    assert abs(first.at.timestamp() - app.driver.now()) < 60
    go.set()
    assert [(event.number, event.value) for event in events] == [(2, None)]
    worker.join()


def test_following_resumes_after_any_number_and_spans_attempts(memory):
    def body():
        emitting(*range(1300))()
        raise ValueError

    job = run(memory, body, max_attempts=2).id
    memory.process_next()

    events = list(follow(memory, job, after=7))
    assert [event.number for event in events] == list(range(8, 2601))
    assert [(e.attempt, e.value) for e in events[1292:1294]] == [(1, 1299), (2, 0)]
    assert list(follow(memory, job, after=9999)) == []


def test_a_follower_is_told_of_a_job_that_is_missing_or_is_deleted(memory):
    job = push(memory, nothing)
    threading.Timer(0.05, memory.delete, [job]).start()

    for missing in (job, -1, 2**70):
        with pytest.raises(JobNotFound, match=f"no job {missing}"):
            list(follow(memory, missing))


def test_bad_arguments_are_refused_at_the_call(memory):
    for call in (
        lambda: follow(memory, "1"),
        lambda: aio.follow(memory, 1, after=-1),
        lambda: server_sent_events(memory, 1, "1\ndata: x"),
        lambda: aio.server_sent_events(memory, 1, "9" * 20),
    ):
        with pytest.raises(InvalidArgument):
            call()
    with pytest.raises(InvalidState, match="only inside a running job"):
        emit(1)
    assert run(memory, emitting(object())).history[0].error_class == "PayloadError"


def test_followers_share_one_thread_which_ends_when_they_leave(memory):
    def pollers():
        return [thread for thread in threading.enumerate() if thread.name == "queuety-events"]

    async def collect(job):
        return [event.value async for event in aio.follow(memory, job)]

    async def main():
        jobs = [push(memory, emitting(n, -n)) for n in range(20)]
        leaver = asyncio.create_task(collect(push(memory, nothing, queue="never")))
        tasks = [asyncio.create_task(collect(job)) for job in jobs * 5]
        await asyncio.sleep(0)
        assert len(set(pollers()) - others) == 1
        leaver.cancel()
        while await memory.aio.process_next():
            pass
        return await asyncio.gather(*tasks)

    others = set(pollers())
    assert asyncio.run(main()) == [[n, -n] for n in range(20)] * 5
    until(lambda: not pollers(), what="the poller's end")


def test_the_job_and_its_followers_can_tell_that_the_cap_was_reached():
    app = Queuety("memory://", settings={"events": {"max_bytes": 130}})
    told = []

    def body():
        told.extend(emitting("a", "b", "c")())
        raise ValueError

    job = run(app, body, max_attempts=3).id
    assert not is_full(app, job)
    app.process_next(), app.process_next()

    assert told == [True] * 4 + [False] * 5
    assert values(follow(app, job)) == ["a", "b", "c", "a"] and is_full(app, job)
    end = messages(b"".join(server_sent_events(app, job)).decode())[-1]
    assert json.loads(end["data"]) == {"state": "failed", "is_full": True}


def test_a_retry_emits_whatever_the_first_attempt_could(memory):
    def body():
        emit(numpy.float32(0.5))
        assert current().attempt == 2

    job = run(memory, body, max_attempts=2).id
    assert memory.process_next().state == "done"
    assert values(follow(memory, job)) == [0.5, 0.5]


def test_a_durable_jobs_replay_emits_nothing_twice(queuety):
    job = Agent().dispatch()

    _, undo = queuety.advance(20)

    emitted = ["planning", "in the step", "napping", "woken", "giving up"]
    assert values(follow(queuety.app, job)) == emitted
    assert values(events_of(queuety.app, undo.id)) == ["undoing"]


def test_events_go_with_their_job_and_failed_leaves_none_behind(memory):
    class Noisy(Dispatchable, name="events.Noisy", max_attempts=1):
        def handle(self):
            emit(current().id)
            raise ValueError

        def failed(self, error):
            emit("too late")

    job = memory.push(Noisy())
    memory.process_next()
    assert values(events_of(memory, job)) == [job]
    memory.delete(job)

    assert memory.scan("queuety:") == {}


def test_a_browser_resumes_from_its_last_event_id_through_the_users_own_view(memory):
    def view(request):
        body = aio.server_sent_events(memory, job, request.headers.get("last-event-id"))
        return StreamingResponse(body, media_type="text/event-stream")

    job = run(memory, emitting("one", "two\n\nevent: end", {"three": 3})).id
    with serving(Starlette(routes=[Route("/", view)])) as address:
        response = httpx.get(address, headers={"Last-Event-ID": "1"}, trust_env=False)

    second, third, end = messages(response.text)
    assert (second["id"], json.loads(second["data"])["value"]) == ("2", "two\n\nevent: end")
    assert (third["id"], json.loads(third["data"])["attempt"]) == ("3", 1)
    assert (end["event"], json.loads(end["data"])["state"]) == ("end", "done")
    assert b"".join(server_sent_events(memory, job, "1")) == response.content


def test_a_silent_job_keeps_its_connection_alive_with_comments(memory, monkeypatch):
    monkeypatch.setattr(sse, "KEEP_ALIVE_SECONDS", 0.01)

    assert next(server_sent_events(memory, push(memory, nothing))) == b": waiting\n\n"


def test_the_api_and_the_page_show_events_as_text_and_mask_secrets(memory):
    client, job = client_for(memory), memory.push(Talk(api_key="sk-123456789"))
    assert 'id="events" data-live hidden' in client.get(f"/jobs/{job}").text
    memory.process_next()

    answer = client.get(f"/api/jobs/{job}/events").json()
    page = client.get(f"/jobs/{job}")

    masked = ["<b>using ••••••</b>", {"password": "••••••"}]
    assert [event["value"] for event in answer["events"]] == masked
    assert (answer["state"], answer["is_full"]) == ("done", False)
    assert client.get(f"/api/jobs/{job}/events?after=1").json()["events"] == answer["events"][1:]
    assert masked[0] in text(page, "events")
    assert not any(part in page.text for part in ("<b>using", "sk-123456789", "hunter2"))
    paths = [f"{job}/events?after=-1", f"{job}/events?afer=1", "99/events"]
    assert [client.get(f"/api/jobs/{path}").status_code for path in paths] == [400, 400, 404]


def test_a_loop_is_woken_once_for_all_its_followers_and_each_hears_of_an_error(memory, monkeypatch):
    job_id, wakes = memory.push("unknown"), []

    def refuse(*arguments, **options):
        raise ValueError("Broken.")

    async def main():
        loop = asyncio.get_running_loop()
        wake = loop.call_soon_threadsafe
        monkeypatch.setattr(loop, "call_soon_threadsafe", lambda f: wakes.append(wake(f)))
        followers = [asyncio.ensure_future(anext(aio.follow(memory, job_id))) for _ in range(100)]
        await asyncio.sleep(0)  # Each now waits.
        monkeypatch.setattr(memory.driver, "select", refuse)
        return await asyncio.gather(*followers, return_exceptions=True), len(wakes)

    errors, count = asyncio.run(main())
    assert [str(error) for error in errors] == ["Broken."] * 100
    assert count <= 2  # A round that had already begun has only some of them.


def test_a_follower_waits_out_an_outage_unless_it_is_long(memory, monkeypatch):
    job, select, refusals = run(memory, emitting("a")).id, memory.driver.select, [1, 2, 3]

    def flaky(*arguments, **options):
        if refusals and refusals.pop():
            raise DatabaseUnavailable("It is down.")
        return select(*arguments, **options)

    monkeypatch.setattr(memory.driver, "select", flaky)
    monkeypatch.setattr(poller, "_OUTAGE_POLL_SECONDS", 0)
    assert values(follow(memory, job)) == ["a"] and not refusals

    refusals += [1] * 10_000
    monkeypatch.setattr(poller, "_OUTAGE_SECONDS", 0.01)
    with pytest.raises(DatabaseUnavailable):
        list(follow(memory, job))
