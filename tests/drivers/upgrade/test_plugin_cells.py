"""The cells of limits, circuits, schedules and workers, as the releases wrote them, still count."""

import json

import pytest

from queuety_core import NEEDS, Cell, Queuety, job
from queuety_limits.keys import lapse_chunk_key, limit_key
from queuety_rate_limited import RateLimited
from queuety_schedule import run_now, schedules, set_schedule
from queuety_throttles_exceptions import ThrottlesExceptions
from queuety_upgrade import UNFINISHED, convert_data

LIMIT = {
    "label": 'the rate limit "api"',
    "capacity": 10,
    "holders": {},
    "oldest": [],
    "newest": [],
    "first_chunk": 0,
    "next_chunk": 0,
    "last_lapse": 0.0,
    "promised": 0,
    "promised_until": 0.0,
}
PROGRESS = {"timetable": "every 60 s", "handled_until": 600.0, "last_job": 7}
STATE = PROGRESS | {"paused": True, "last_run": 601.0, "last_state": "done", "index_key": None}
SCHEDULE = {"cron": None, "every": 60.0, "timezone": "UTC", "overlap": "skip", "jitter": 0.0}


@job(name="cells.limited", middleware=[RateLimited(10, 3600, key="api", when_blocked="defer")])
def limited():
    pass


@job(name="cells.guarded", max_attempts=1, middleware=[ThrottlesExceptions(2, key="api")])
def guarded():
    pass


@job(name="cells.report")
def report(pages: int, title: str = "") -> None:
    pass


@pytest.fixture
def app():
    return Queuety("memory://")


def convert(app, values, expires_at=None):
    """Return all the cells' values after the conversion."""
    cells = [Cell(key, json.dumps(value), expires_at) for key, value in values.items()]
    app.driver.write_cells([*cells, Cell(UNFINISHED, "{}")])
    convert_data(app.driver.transaction, app.driver.location)
    return {cell.key: json.loads(cell.value) for cell in app.driver.scan_cells("", limit=1000)}


@pytest.mark.parametrize(("spent", "state"), [(9, "done"), (10, "pending")])
def test_a_limit_keeps_what_was_spent(app, spent, state):
    key, later = "queuety:gate:rate_limited:3600.0:api", app.driver.now() + 3000
    costs = {"spent": [[later, spent]], "closed_until": 0.0, "promised": {}}
    costs |= {"next_cost": 0, "next_rank": []}
    old = {key: LIMIT | {"holders": {"0": [0, later]}, "waiting": False}}
    old[key.replace("gate", "costs", 1)] = costs
    key = limit_key(name := "rate_limited:3600.0:api")
    assert convert(app, old, later) == {key: LIMIT | {"costs": costs, "name": name}}
    assert app.driver.read_cells([key])[0].expires_at == later
    app.push(limited.job())
    assert app.process_next().state == state


def test_a_lock_and_lapse_times_stay_and_costs_that_did_not_count_go(app):
    lock = LIMIT | {"holders": {"10": [5, None]}}
    lapses = {f"queuety:lapses:{number}:a": [1.5, 2.5] for number in range(2)}
    orphans = {"queuety:costs:a": {"closed_until": 4e9}, "queuety:costs:gone": {}}
    after = convert(app, {"queuety:gate:a": lock, **lapses, **orphans})
    moved = {lapse_chunk_key(limit_key("a"), number): [1.5, 2.5] for number in range(2)}
    assert after == {limit_key("a"): lock | {"costs": None, "name": "a"}, **moved}


@pytest.mark.parametrize("cause", ["OSError: down", None])
def test_an_open_circuit_stays_open_with_its_cause(app, cause):
    later = app.driver.now() + 500
    old = {"throttles_exceptions:600.0:api": {"count": 2, "max": 2, "until": later}}
    twin = {"throttles_cause:600.0:api": cause} if cause else {}
    assert len(convert(app, old | twin, later)) == 1
    app.push(guarded.job())
    error = app.process_next().error
    assert "is open" in error
    assert ("[OSError: down]" in error) == bool(cause)


@pytest.mark.parametrize(
    ("state", "progress", "expected"),
    [
        (None, PROGRESS, (False, 7, None, 660)),
        (STATE, PROGRESS, (True, 7, "done", None)),
        (STATE | {"paused": False}, {"handled_until": 720.0, "last_job": 9}, (False, 9, None, 780)),
    ],
    ids=["0.1.0", "0.2.0", "0.1.0 pushed the last tick"],
)
def test_an_entry_goes_on_where_it_was(state, progress, expected):
    entry = {"name": "n", "job": "cells.report", "every": 60, "payload": {"pages": 1}}
    app = Queuety("memory://", settings={"schedule": [entry]})
    old = {"schedule:n": PROGRESS | progress} | ({"schedules:state:n": state} if state else {})
    assert [*convert(app, old)] == ["schedules:state:n"]
    (info,) = schedules(app)
    next_run = None if info.paused else info.next_run.timestamp()
    assert (info.paused, info.last_job, info.last_state, next_run) == expected


def test_a_stored_schedule_takes_nothing_from_an_entry_that_had_its_name(app):
    definition = {"schedule": {"name": "n", **SCHEDULE}, "job": {"payload": "{}", "name": "x"}}
    stored = {"schedules:definition:n": definition, "schedules:state:n": STATE}
    assert convert(app, stored | {"schedule:n": PROGRESS | {"last_job": 1}}) == stored


def test_cells_that_are_not_a_schedules_are_left_alone(app):
    others = {"schedule:mine": {"room": 4}, "schedule:list": [1], "schedules:definition:bad": {}}
    assert convert(app, others) == others


def test_a_stored_schedule_pushes_the_job_that_it_was_given(app):
    meta = {"by": "é", "queuety:group": "tenant", "queuety:options": {"expires": 30.0}}
    old_job = {"payload": '{"pages"\t\t:3}', "name": "cells.report", "meta": json.dumps(meta)}
    key = "schedules:definition:n"
    after = convert(app, {key: {"schedule": {"name": "n", **SCHEDULE}, "job": old_job}})
    assert json.loads(after[key]["job"]["payload_marks"]) == {"positional": ["pages"]}
    record = app.get(run_now(app, "n"))
    assert (record.payload, record.group, [*record.options]) == (
        {"pages": 3},
        "tenant",
        ["expires"],
    )
    assert record.stored_payload.marks == after[key]["job"]["payload_marks"]
    assert record.meta.keys() == {"by", "schedule", "scheduled_for"}
    assert app.process_next().state == "done"


def test_setting_a_converted_schedule_again_changes_nothing(app):
    meta = {"by": "é", "queuety:group": "tenant", "queuety:options": {"expires": 30.0}}
    old_job = {"payload": "{}", "name": "elsewhere", "meta": json.dumps(meta)}
    old = {"schedules:definition:n": {"schedule": {"name": "n", **SCHEDULE}, "job": old_job}}
    after = convert(app, old)
    set_schedule(app, "n", "elsewhere", every=60, meta={"by": "é"}, group="tenant", expires=30)
    assert app.scan("schedules:") == after


def test_a_killed_worker_of_the_first_release_gets_its_version(app):
    beat = {"host": "h", "pid": 1, "queues": ["default"], "processes": 1, "threads": 1}
    beat |= {"started_at": 1, "seen_at": 2}
    old = {"queuety:worker:a": beat, "queuety:worker:b": beat | {"version": "0.2.0"}}
    assert [each["version"] for each in convert(app, old, 3.0).values()] == ["0.1.0", "0.2.0"]


def test_timers_come_to_name_their_plugins_and_keep_their_times(app):
    old = {"expiry:job:4": [4], "expiry:jobs:0a": [5, 6], "durable:timeout:7:a": [7, "a"]}
    assert convert(app, old, 600.0) == {
        "expiry:job:4": {"jobs": [4], NEEDS: ["expiry"]},
        "expiry:jobs:0a": {"jobs": [5, 6], NEEDS: ["expiry"]},
        "durable:timeout:7:a": {"child": [7, "a"], NEEDS: ["durable"]},
    }
    assert {cell.expires_at for cell in app.driver.read_cells([*old])} == {600.0}
