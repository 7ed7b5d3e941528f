"""Caps, from the config file to real workers."""

import itertools
import random
import signal

import pytest

from queuety_core import Caps, GroupInfo, Queuety, job
from support.waiting import until

GATED = """
@job
def gated(name: str):
    note("start", name=name)
    gate(name)

@job
def quick():
    pass
"""


@job
def capped_job():
    pass


def capped(url, **caps):
    return Queuety(url, settings={"queue": {"default": caps}})


def started(project):
    return sorted(event["name"] for event in project.events("start"))


def test_process_next_passes_over_a_full_group_and_why_names_each_cap(memory_url):
    app = capped(memory_url, concurrency=2, group_concurrency=1)
    _, second, other, last = [app.push(capped_job.job(), group=group) for group in "aabc"]
    app.driver.claim("default", 1, 1, "elsewhere", 600)
    assert 'group "a" is at its cap: [queue.default] has group_concurrency = 1' in app.why(second)
    assert "cap" not in app.why(other)
    assert app.process_next().id == other
    app.driver.claim("default", 1, 1, "elsewhere", 600)
    assert app.get(last).state == "processing"
    assert "has concurrency = 2" in app.why(app.push(capped_job.job()))
    assert app.process_next() is None
    assert app.groups()[0] == GroupInfo("a", 1, 1, Caps(2, 1))
    assert app.groups()[-1] == GroupInfo(None, 1, 0, Caps(2))


@pytest.mark.slow
def test_a_mistyped_queue_is_warned_of(sqlite_project):
    project = sqlite_project
    project.app.driver.migrate()
    project.configure("[queue.defualt]\nconcurrency = 1", top="migrate = false")
    assert 'no worker and no jobs. Did you mean "default"?' in project.run("check").stdout


@pytest.mark.slow
def test_a_stopping_workers_freed_slot_wakes_another_worker(project):
    project.define(GATED)
    project.configure("[queue.default]\nconcurrency = 1", poll_interval=600, lease=600, threads=2)
    _, waiting = [project.push("gated", {"name": name}) for name in "ab"]
    first = project.work()
    until(lambda: started(project))
    project.work().ready()
    assert "[queue.default] has concurrency = 1" in project.app.why(waiting)  # It has no config.
    first.send_signal(signal.SIGTERM)
    until(lambda: "Stopping" in first.output)
    assert started(project) == ["a"]
    project.open_gate("a")
    until(lambda: started(project) == ["a", "b"])


def test_a_runner_holds_no_slot_that_it_cannot_use(sqlite_project):
    project = sqlite_project
    project.define(GATED)
    project.configure("[queue.default]\nconcurrency = 9")
    project.push_many("quick", [{}] * 30)
    _, *others = project.push_many("gated", [{"name": "a"}] * 9)
    project.work()
    until(lambda: started(project))
    assert {project.app.get(job).state for job in others} == {"pending"}
    assert {project.app.get(job).worker for job in others} == {None}


def test_a_burst_stays_for_jobs_that_wait_for_a_cap(sqlite_project):
    project = sqlite_project
    project.define(GATED)
    project.configure("[queue.default]\nconcurrency = 1", poll_interval=0.1)
    holder, waiting = project.push_many("quick", [{}] * 2)
    project.app.driver.claim("default", 1, 1, "elsewhere", 600)
    project.push("quick", queue="other")
    worker = project.work("--burst", env={"QUEUETY_WORKER__QUEUES": "default,other"})
    until(lambda: project.app.stats("other").done)
    project.app.driver.amend([], [(holder, 1)], {"status": "done"})
    assert (worker.wait(60), project.app.get(waiting).state) == (0, "done")


def most_at_once(runs):
    edges = sorted([(start, 1) for start, _ in runs] + [(end, -1) for _, end in runs])
    return max(itertools.accumulate(step for _, step in edges))


@pytest.mark.slow
def test_caps_are_exact_over_four_workers_that_are_killed(project):
    project.define("""
        @job
        def work():
            run = dict(run=os.urandom(8).hex(), group=current().group)
            for _ in range(6):  # A killed run lasted at least until its last note.
                note("alive", **run)
                time.sleep(0.01)
    """)
    project.configure("[queue.default]\nconcurrency = 5\ngroup_concurrency = 2", threads=4, lease=1)
    workers, chance = [project.work() for _ in range(4)], random.Random(13)
    for worker in workers:
        worker.ready()
    for group in "abcd":
        project.push_many("work", [{}] * 60, group=group)
    for done in (20, 60, 100, 140):
        until(lambda: project.app.stats().done >= done)  # noqa: B023
        busy = {record.worker.split(":")[1] for record in project.app.jobs(state="processing")}
        victim = chance.choice([w for w in workers if str(w.pid) in busy] or workers)
        victim.kill()
        workers[workers.index(victim)] = project.work()
    until(lambda: project.app.stats().done == 240, timeout=90)
    runs = {group: {} for group in "abcd"}
    for event in project.events("alive"):
        start, _ = runs[event["group"]].get(event["run"], (event["time"], None))
        runs[event["group"]][event["run"]] = (start, event["time"])
    assert max(most_at_once(list(each.values())) for each in runs.values()) == 2
    assert most_at_once([run for each in runs.values() for run in each.values()]) == 5
    assert any("Rescued" in worker.output for worker in project.workers)
