"""Costs are counted in the steps of SQLite's virtual machine, which noise cannot move."""

import pytest

from queuety_core import NewJob, Query, Queuety
from support.databases import sql

BACKLOGS = {
    "paused": NewJob("{}", "job", "paused"),
    "elsewhere": NewJob("{}", "job", "elsewhere"),
    "delayed": NewJob("{}", "job", status="delayed", delay=86400),
    "waiting": NewJob("{}", "job").parked("key", "It waits."),
}


def steps_to_claim(driver):
    steps = []
    with driver.writing() as cursor:
        cursor.connection.set_progress_handler(lambda: steps.append(1), 1)
    for queue in ("paused", "default"):
        assert driver.claim(queue, 10, 1, "worker", 60) == []
    return len(steps)


@pytest.mark.parametrize("backlog", BACKLOGS)
def test_jobs_that_cannot_run_cost_a_claim_nothing(tmp_path, backlog):
    with Queuety(f"sqlite:///{tmp_path}/jobs.db") as app:
        app.pause("paused")
        app.driver.insert([BACKLOGS[backlog]])
        beside_one = steps_to_claim(app.driver)
        app.driver.insert([BACKLOGS[backlog]] * 2000)
        assert 0 < steps_to_claim(app.driver) <= beside_one


def steps_to_find_expired(driver, cutoff):
    steps = []
    with driver.reading() as cursor:
        cursor.connection.set_progress_handler(lambda: steps.append(1), 1)
    found = driver.select(Query(statuses=["done"], ended_by=cutoff, limit=10))
    assert len(found) == min(cutoff, 10)
    return len(steps)


@pytest.mark.parametrize("cutoff", [0, 5, 10_000])
def test_ended_jobs_beyond_a_batch_cost_pruning_nothing(tmp_path, cutoff):
    url, steps = f"sqlite:///{tmp_path}/jobs.db", []
    with Queuety(url) as app:
        for count in (20, 2000):
            app.driver.insert([NewJob("{}", "job")] * count)
            sql(url, "UPDATE queuety_jobs SET status = 'done', finished_at = id")
            steps.append(steps_to_find_expired(app.driver, cutoff))
    assert 0 < steps[1] <= steps[0]
