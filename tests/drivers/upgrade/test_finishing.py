"""Today's code takes over a database that a release left in the middle of every feature."""

import json
from collections import Counter

from drivers.upgrade.application import check_reads_as_before, on_dumps
from queuety_core import PARKED, Query
from queuety_durable import signal
from queuety_events import events_of
from queuety_flows import flow_jobs, wait_flow
from queuety_logs import logs_of
from queuety_schedule import resume_schedule, run_now
from support.waiting import until

QUEUES = ("default", "later", "busy", "books", "doomed", "paused", "ticks", "stored", "cancelling")

GIVEN = {
    "home_address": {"street": "Töölönkatu 1", "floor": None},
    "others": [{"street": "A", "post_code": "2"}, {"street": 'B"\t:'}],
    "by_role": {"billing": {"street": "C"}},
}


@on_dumps("0.1.0-sqlite")
def test_it_reads_as_before_and_its_unfinished_work_ends_well(old):
    app, ids = old.app, old.ids
    check_reads_as_before(old, old.read())
    check_fields(old, app, ids)
    check_keys_are_still_held(old, ids)

    worker = old.work(*QUEUES).ready()
    check_plain_jobs(old, app, ids)
    check_values(old, app, ids)
    check_flows(old, app, ids)
    check_durable_jobs(old, app, ids)
    check_limits(old, app, ids)
    check_schedules(old, app, ids)
    if old.version != "0.1.0":
        check_groups_and_options(old, app, ids)
        check_costs_and_reservations(old, app, ids)
        check_children_and_streams(old, app, ids)
        check_stored_schedules(old, app, ids)
    check_what_must_still_wait(old, app, ids)
    assert worker.stop() == 0
    check_nothing_was_lost_or_repeated(old, app)


def jobs_that_noted(old, event):
    return sorted(found["job"] for found in old.events(event))


def check_fields(old, app, ids):
    rows = {row.id: row for row in app.driver.select(Query())}
    assert not [row for row in rows.values() if "\t" in row.payload]
    assert not [row for row in rows.values() if "queuety:" in (row.meta or "")]
    expected = {
        ids["delayed"]: None,
        ids["patient"]: "retry",
        ids["wait"]: "other",
        ids["unknown"]: "code",
        ids["unfit"]: "code",
        ids["rare"][-1]: "limit",
        ids["to approve"]: "signal",
        ids["long nap"]: "sleep",
        flow_jobs(app, ids["chain"])[-1].id: "flow",
    }
    if old.version != "0.1.0":
        expected |= {ids["parents"]["pending"]: "child", ids["follow-up"]: "unique"}
        assert [rows[job].cost for job in (ids["asks"][1], ids["shut out"])] == [8, None]
        reserved = [row for row in rows.values() if row.reserved]
        assert reserved and all(type(json.loads(row.holds)) is list for row in reserved)
        assert not rows[ids["single"][0]].reserved
    assert {job: rows[job].waits_for for job in expected if rows[job].status in PARKED} == expected
    parked = Query(statuses=PARKED)
    assert app.count(parked, ["waits_for"]) == Counter((r.waits_for,) for r in app.select(parked))


def check_keys_are_still_held(old, ids):
    again = json.loads(old.python("push_again.py"))
    assert again == [ids["unique"], ids["parcel"], ids["chain"]]


def check_plain_jobs(old, app, ids):
    assert app.push("jobs.act", {"what": "new"}) > ids["deleted"]
    app.transact(lambda tx: (tx.set("mine:awaited", True), tx.wake(["mine:awaited"])))
    for role in ("unique", "due", "wait"):
        assert old.wait(ids[role]).result == {"did": role}
    assert [attempt.outcome for attempt in old.wait(ids["running"]).history] == ["lost", "done"]
    assert old.wait(ids["cancelling"]).state == "cancelled"

    [called] = until(lambda: old.events("failed"))
    [earlier] = old.earlier_events_named("failed")
    assert called == earlier | {"job": ids["doomed"]}


def check_values(old, app, ids):
    """A job gets what its twin, which the release ran, got."""
    assert old.wait(ids["parcel"]).result is True
    twin = app.get(ids["update done"]).result
    assert old.wait(ids["update"]).result == twin
    if old.version != "0.1.0":
        assert (twin["given"], twin["positional"]) == (GIVEN, 2)


def check_flows(old, app, ids):
    def callbacks(role):
        pushed = wait_flow(app, ids[role], timeout=60).callbacks
        return {name: old.wait(job).result for name, job in pushed.items() if job}

    def last_of(role):
        return old.wait(flow_jobs(app, ids[role])[-1].id)

    assert callbacks("chain") == {}
    assert [job.result for job in flow_jobs(app, ids["chain"])] == [1, 3, 7]
    assert callbacks("batch") == {"then": 13, "always": 23}
    assert callbacks("failing batch") == {"catch": 32}
    assert callbacks("graph") == {"then": 100 + (1 + 2) + (1 + 4) + (1 + 8)}

    assert last_of("quoted").result == "[['1.10', '2030-01-02']]"
    assert callbacks("quoted") == {"then": app.get(ids["update done"]).result}
    check_is_like_the_update(app, ids, wait_flow(app, ids["quoted"]).callbacks["then"])
    assert "could not be stored" in last_of("unstored").error


def check_is_like_the_update(app, ids, job):
    job, update = app.get(job), app.get(ids["update"])
    assert (job.group, job.options, job.meta["trace"]) == (update.group, update.options, "t")
    assert not [key for key in job.meta if key.startswith("queuety:")]


def check_durable_jobs(old, app, ids):
    def charge_of(role):
        return {"charge": ids[role], "on": "2030-01-02", "lines": [1, 2]}

    signal(app, ids["to approve"], "approved", True)
    signal(app, ids["to turn down"], "approved", False)
    assert old.wait(ids["to approve"]).result == repr([charge_of("to approve"), True])
    assert old.wait(ids["approved"]).result == repr([charge_of("approved"), {"by": ["Bo", 1]}])
    assert old.wait(ids["to turn down"]).state == "failed"
    assert jobs_that_noted(old, "ship") == [ids["to approve"], ids["approved"]]

    assert [old.wait(undo.id).state for undo in app.jobs(name="queuety:undo")] == ["done"] * 2
    refunds = sorted(old.events("refund"), key=lambda event: event["job"])
    assert [event["of"] for event in refunds] == [*map(charge_of, ["to turn down", "owed an undo"])]
    given = app.get(ids["update done"]).result["given"]
    assert [event["given"] for event in refunds] == [given, given]

    assert old.wait(ids["nap"]).state == old.wait(ids["pay"]).state == "done"
    assert jobs_that_noted(old, "after nap") == [ids["nap"]]
    assert old.events("charge") == old.events("before nap") == []
    assert old.events("pay") == old.earlier_events_named("pay") != []


def check_limits(old, app, ids):
    assert {old.wait(job).state for job in ids["single"] + ids["brief"]} == {"done"}
    assert [event["change"] for event in old.events("single")] == [1, -1] * 3
    outcomes = [attempt.outcome for job in ids["single"] for attempt in app.get(job).history]
    assert outcomes.count("lost") == 1

    error = old.wait(app.push("jobs.call_supplier")).error
    assert "Throttled" in error and old.events("call_supplier") == []
    assert old.version == "0.1.0" or "The supplier is down." in error


def check_schedules(old, app, ids):
    def ticks():
        return Counter(event["schedule"] for event in old.events("tick"))

    until(lambda: ticks()["often"] > 1 and ticks()["nightly"], what="the schedules' ticks")
    assert ticks().keys() == {"often", "nightly"}


def check_groups_and_options(old, app, ids):
    assert [old.wait(job).result for job in ids["grouped"]] == [
        {"text": "grouped", "group": group, "meta": {"trace": "t"}}
        for group in ("a", "a", "tenant é")
    ]
    assert old.wait(ids["expired"]).reason.startswith("It expired at 2024-06-01")
    assert old.wait(ids["lasting"]).state == "done"

    assert old.wait(ids["debounced"]).result == {"text": "last", "group": "tenant é", "meta": {}}
    earlier, follow_up = old.wait(ids["earlier"]), old.wait(ids["follow-up"])
    assert (earlier.result["text"], follow_up.result["text"]) == ("hang", "newest")
    assert app.get(ids["put off"]).state == "pending"
    again = app.push("more_jobs.describe", {"text": "now"}, unique="put off", debounce=0)
    assert old.wait(again).result["text"] == "now"
    assert app.get(ids["put off"]).state.ended
    assert [event["text"] for event in old.events("describe")].count("last") == 1


def check_costs_and_reservations(old, app, ids):
    jobs = ids["books"] + ids["brief asks"] + ids["refused"]
    assert {old.wait(job).state for job in jobs} == {"done"}
    assert jobs_that_noted(old, "book") == ids["books"]
    until(lambda: not [limit for limit in app.limits() if "account" in limit.key])

    [tokens] = [limit for limit in app.limits() if limit.key.endswith(":tokens")]
    assert (tokens.used, tokens.waiting) == (7, 1)


def check_children_and_streams(old, app, ids):
    for job in (*ids["parents"].values(), ids["talk"]):
        signal(app, job, "go")
    assert {kind: old.wait(job).result for kind, job in ids["parents"].items()} == {
        "done": "['1.10', '2030-01-02']",
        "pending": "5",
        "flow": "[['1.10', '2030-01-02'], 6]",
        "unstored": "'unstored'",
    }
    assert old.wait(ids["talk"]).state == "done"
    said = [(event.number, event.value["word"]) for event in events_of(app, ids["talk"])]
    assert said == [(1, "one"), (2, "two")]
    assert [line.message for line in logs_of(app, ids["talk"])] == ["Said one", "Said two"]


def check_stored_schedules(old, app, ids):
    job = until(lambda: app.jobs(queue="stored"))[-1].id
    assert old.wait(job).result == app.get(ids["update done"]).result
    check_is_like_the_update(app, ids, job)
    resume_schedule(app, "resting")
    assert old.wait(run_now(app, "resting")).state == "done"


def check_what_must_still_wait(old, app, ids):
    waiting = [ids[role] for role in ("delayed", "patient", "unknown", "paused", "long nap")]
    waiting += [ids["rare"][-1]]
    if old.version != "0.1.0":
        waiting += [ids["asks"][1], ids["shut out"]]
    app.push("jobs.rare")
    until(lambda: [limit.waiting for limit in app.limits() if "rare" in limit.key] == [2])
    assert {app.get(job).state for job in waiting} == {"pending"}
    assert old.events("rare") == []
    app.resume("paused")
    assert old.wait(ids["paused"]).state == "done"


def check_nothing_was_lost_or_repeated(old, app):
    before = {job["id"]: job for job in old.as_read["jobs"].values()}
    after = {job.id: job for job in app.jobs(limit=10_000)}
    assert [before[job]["name"] for job in before.keys() - after.keys()] == ["jobs.Doomed:failed"]

    ended = {job for job, record in before.items() if record["finished_at"]}
    assert {job: after[job].state for job in ended} == {job: before[job]["state"] for job in ended}
    runs = Counter(
        e["job"] for e in old.events() if e["event"] in ("act", "add", "describe", "ask")
    )
    assert set(runs.values()) == {1} and not ended & runs.keys()
