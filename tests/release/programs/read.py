"""Prints all that an application can read, but for what changes as time passes."""

from dataclasses import asdict, replace

from queuety_core import Queuety, print_json
from queuety_durable import steps_of
from queuety_flows import flow_jobs, list_flows
from queuety_schedule import schedules

app = Queuety()


def stored_steps(job):
    """A sleep's state is not stored, but depends on the clock."""
    steps = steps_of(app, job.id)
    return [replace(step, state=None) if step.kind == "sleep" else step for step in steps]


jobs, flows = app.jobs(limit=1000), list_flows(app)
print_json(
    {
        "jobs": {job.id: app.get(job.id) for job in jobs},
        "steps": {job.id: stored_steps(job) for job in jobs},
        "explained": [job.id for job in jobs if app.why(job.id)],
        "errors": [job.id for job in app.jobs(error="é€😀", error_class="ValueError")],
        "counts": {state: n for state, n in asdict(app.stats()).items() if state != "ready"},
        "paused": {queue.name: queue.paused for queue in app.queues()},
        "limits": {limit.key: limit for limit in app.limits() if "brief" not in limit.key},
        "flows": flows,
        "members": {flow.id: [job.id for job in flow_jobs(app, flow.id)] for flow in flows},
        "schedules": schedules(app),
        "cells": app.scan("mine:"),
    }
)
