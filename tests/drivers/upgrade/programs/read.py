"""Prints all that an application can read, but for what changes as time passes."""

from dataclasses import asdict, replace
from pathlib import Path

from queuety_core import Queuety, print_json
from queuety_durable import steps_of
from queuety_flows import flow_jobs, list_flows
from queuety_schedule import schedules

app = Queuety()


def stored_steps(job):
    """A sleep's state is not stored, but depends on the clock."""
    steps = steps_of(app, job.id)
    return [replace(step, state=None) if step.kind == "sleep" else step for step in steps]


def is_lasting(limit):
    return not any(word in limit.key for word in ("brief", "a minute", "refusing"))


def stored_schedule(schedule):
    is_from_now = getattr(schedule, "paused", False)
    return replace(schedule, next_run=None) if is_from_now else schedule


def by_job(read):
    return {job.id: found for job in jobs if (found := read(job))}


jobs, flows = app.jobs(limit=1000), list_flows(app)
report = {
    "jobs": by_job(lambda job: app.get(job.id)),
    "steps": by_job(stored_steps),
    "explained": [job.id for job in jobs if app.why(job.id)],
    "errors": [job.id for job in app.jobs(error="é€😀", error_class="ValueError")],
    "counts": {state: n for state, n in asdict(app.stats()).items() if state != "ready"},
    "paused": [queue.name for queue in app.queues() if queue.paused],
    "limits": {limit.key: limit for limit in app.limits() if is_lasting(limit)},
    "flows": {flow.id: flow for flow in flows},
    "members": {flow.id: [job.id for job in flow_jobs(app, flow.id)] for flow in flows},
    "schedules": {each.name: stored_schedule(each) for each in schedules(app)},
    "cells": app.scan("mine:"),
}
if Path("more_jobs.py").exists():
    from queuety_events import events_of
    from queuety_logs import logs_of

    report |= {
        "events": by_job(lambda job: events_of(app, job.id)),
        "logs": by_job(lambda job: logs_of(app, job.id)),
        "groups": app.groups("later"),
        "in a group": [job.id for job in app.jobs(group="tenant é")],
        "history": {c.key: c.value for c in app.driver.scan_cells("history:", limit=1000)},
    }
print_json(report)
