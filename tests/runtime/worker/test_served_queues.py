"""A worker that is given no queues serves each one that its application names."""

import json

import pytest

from queuety_schedule import run_now, set_schedule
from support.waiting import until

JOBS = """
@job(queue="mail")
def send(): ...
"""
SCHEDULE = """
[queue.mail]
concurrency = 1

[[schedule]]
name = "nightly"
job = "jobs.send"
every = 86400
queue = "nightly"
"""


def test_it_serves_the_queues_of_its_jobs_and_schedules(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(SCHEDULE)
    set_schedule(project.app, "report", "jobs.send", every=86400, queue="reports")
    queues = ["mail", "nightly", "reports", "default", "unnamed"]
    ids = [project.push("send", queue=queue) for queue in queues]
    output = project.burst().output
    assert [project.app.get(id).state for id in ids] == ["done"] * 4 + ["pending"]
    assert output.count("no worker") == output.count('"unnamed" has jobs, but no worker') == 1
    report = json.loads(project.run("check", "--json").stdout)
    assert (sorted(report["queues"]), report["warnings"]) == (sorted(queues[:4]), [])


@pytest.mark.slow
def test_it_takes_up_the_queue_of_a_schedule_that_is_set_while_it_runs(sqlite_project):
    project, app = sqlite_project, sqlite_project.app
    project.define(JOBS)
    project.work().ready()
    set_schedule(app, "report", "jobs.send", every=86400, queue="reports")
    assert project.wait(run_now(app, "report")).state == "done"
    until(lambda: app.workers()[0].queues == ("default", "mail", "reports"))


@pytest.mark.parametrize(
    ("settings", "arguments"), [({"queues": ["default"]}, []), ({}, ["default"])]
)
def test_a_worker_that_is_given_queues_serves_no_other(sqlite_project, settings, arguments):
    project = sqlite_project
    project.define(JOBS)
    project.configure(**settings)
    id = project.push("send", queue="mail")
    assert '"mail" has jobs, but no worker' in project.burst(*arguments).output
    assert project.app.get(id).state == "pending"
