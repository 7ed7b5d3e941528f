"""Today's code takes over a database that version 0.1.0 filled."""

from pathlib import Path

import pytest

from queuety_core import Queuety, State
from queuety_durable import signal
from queuety_flows import flow_jobs, get_flow
from release.installs import events, set_up_project
from support.waiting import until

pytestmark = pytest.mark.slow


def without_new_fields(new, old):
    """Return `new` without the keys that `old` lacks, since a record may gain fields."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_new_fields(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_fields, new, old))
    return new


def test_it_reads_the_same_and_its_unfinished_work_ends_well(release, today, sql_url):
    set_up_project(sql_url)
    ids = release.program("fill")
    stored = release.program("read")
    assert {job["state"] for job in stored["jobs"].values()} == set(State)
    assert sorted(limit["waiting"] for limit in stored["limits"].values()) == [1, 2]

    before = today.program("read")
    assert without_new_fields(before, stored) == stored
    today.command("migrate")
    assert today.program("push_again").items() <= ids.items()
    assert today.program("read") == before
    assert release.program("read") == stored

    Path("hang").unlink()
    with Queuety(sql_url) as app, today.worker("default", "later", "locks", "paused", "ticks"):
        check_plain_jobs(app, ids)
        check_flows(app, ids)
        check_durable_jobs(app, ids)
        check_limits(app, ids)
        check_schedules(app, ids)
        check_what_must_still_wait(app, ids)

    ended = {job["id"] for job in stored["jobs"].values() if job["finished_at"]}
    assert not ended & {event["job"] for event in events("act") if event["by"] == "today"}


def ending(app, job):
    return app.wait(job, timeout=40)


def installs_that_ran(event, job):
    return [found["by"] for found in events(event) if found["job"] == job]


def check_plain_jobs(app, ids):
    assert ending(app, ids["unique"]).result == {"did": "unique"}
    assert ending(app, ids["parcel"]).result is True


def check_flows(app, ids):
    def callbacks(role):
        until(lambda: get_flow(app, ids[role]).finished_at, what=role)
        pushed = get_flow(app, ids[role]).callbacks
        return {name: ending(app, job).result for name, job in pushed.items() if job}

    assert callbacks("chain") == {}
    assert [job.result for job in flow_jobs(app, ids["chain"])] == [1, 3, 7]
    assert callbacks("batch") == {"then": 13, "always": 23}
    assert callbacks("failing batch") == {"catch": 32}
    assert callbacks("graph") == {"then": 100 + (1 + 2) + (1 + 4) + (1 + 8)}
    runs = [event["job"] for event in events("add")]
    assert len(runs) == len(set(runs))


def check_durable_jobs(app, ids):
    signal(app, ids["to approve"], "approved", True)
    signal(app, ids["to turn down"], "approved", False)
    for job in (ids["to approve"], ids["approved"]):
        assert ending(app, job).result == {"charge": job}
        assert installs_that_ran("ship", job) == ["today"]
    assert ending(app, ids["to turn down"]).state == "failed"

    undos = app.jobs(name="queuety:undo")
    assert [ending(app, undo.id).state for undo in undos] == ["done", "done"]
    refunded = sorted(event["value"]["charge"] for event in events("refund"))
    assert refunded == [ids["to turn down"], ids["owed an undo"]]
    assert [event["by"] for event in events("charge")] == ["release"] * 4

    assert ending(app, ids["nap"]).state == ending(app, ids["pay"]).state == "done"
    assert installs_that_ran("before nap", ids["nap"]) == ["release"]
    assert installs_that_ran("after nap", ids["nap"]) == ["today"]
    assert installs_that_ran("pay", ids["pay"]) == ["release", "today"]
    assert len({event["key"] for event in events("pay")}) == 1


def check_limits(app, ids):
    assert {ending(app, job).state for job in ids["single"] + ids["brief"]} == {"done"}
    changes = [event["change"] for event in events("single") if event["by"] == "today"]
    assert changes == [1, -1] * 3
    outcomes = [attempt.outcome for job in ids["single"] for attempt in app.get(job).history]
    assert outcomes.count("lost") == 1

    assert "Throttled" in ending(app, app.push("jobs.call_supplier")).error
    assert len(events("call_supplier")) == 2


def check_schedules(app, ids):
    until(lambda: len(app.jobs(queue="ticks", state="done")) > 1, what="a further tick")
    leap_days = [event["job"] for event in events("tick") if event["schedule"] == "leap-day"]
    assert leap_days == [ids["leap day"]]


def check_what_must_still_wait(app, ids):
    app.push("jobs.hourly")
    until(lambda: [limit.waiting for limit in app.limits() if "hourly" in limit.key] == [2])
    assert len(events("hourly")) == 6
    for job in (ids["hourly"][-1], ids["delayed"], ids["paused"]):
        assert app.get(job).state == "pending"
    app.resume("paused")
    assert ending(app, ids["paused"]).state == "done"
