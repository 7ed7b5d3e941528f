"""The rest of Queuety on Redis, under real workers."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import DatabaseUnavailable, Query, Queuety
from queuety_durable import signal
from queuety_events import follow
from queuety_flows import Batch, Chain, wait_flow
from support import redis_server
from support.dashboard import client_for, text
from support.project import Project
from support.waiting import until
from support.workers import logged, noted

pytestmark = pytest.mark.slow

JOBS = """
from queuety_durable import step, wait_for
from queuety_events import emit
from queuety_flows import results
from queuety_rate_limited import RateLimited
from queuety_without_overlapping import WithoutOverlapping


def occupy(what):
    note(what, change=1)
    time.sleep(0.02)
    note(what, change=-1)


@job(middleware=[WithoutOverlapping("account", when_blocked="defer")])
def locked():
    occupy("lock")


@job(queue="capped")
def capped():
    occupy("cap")


@job(middleware=[RateLimited(3, 3600, "hourly")])
def limited():
    note("limited")


@job
def add(number: int):
    return number + sum(results())


@job
def same(number: int):
    return number


@job
def echo(word: str):
    return word


@job(max_attempts=1)
def broken():
    raise ValueError("It broke.")


@job
def order():
    step("charge", lambda: note("charge"))
    emit("charged")
    return wait_for("approval")


@job
def slow():
    note("slow")
    gate("slow")
"""


def project_on(folder, url):
    project = Project(folder, url)
    project.define(JOBS)
    project.configure("[queue.capped]\nconcurrency = 2", threads=3, queues=["default", "capped"])
    return contextlib.closing(project)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with (
        redis_server.running() as server,
        project_on(tmp_path_factory.mktemp("project"), server.url) as project,
    ):
        workers = [project.work(), project.work()]
        for worker in workers:
            worker.ready()
        yield project
        assert [worker.stop() for worker in workers] == [0, 0]


def most_at_once(project, what):
    return max(itertools.accumulate(event["change"] for event in project.events(what)))


def test_locks_caps_and_rate_limits_hold_over_workers(project):
    jobs = project.push_many("locked", [{}] * 20)
    jobs += [project.push("capped", queue="capped", group=f"tenant {n % 3}") for n in range(20)]
    project.push_many("limited", [{}] * 8)
    assert {project.wait(job).state for job in jobs} == {"done"}
    assert (most_at_once(project, "lock"), most_at_once(project, "cap")) == (1, 2)
    until(lambda: [limit for limit in project.app.limits() if limit.waiting == 5])
    assert len(noted(project, "limited", 3)) == 3


@pytest.mark.parametrize("kind", [Chain, Batch])
def test_a_flow_passes_results_on(project, kind):
    app = project.app
    *members, last = (app.prepare("jobs.add", {"number": n}) for n in (1, 1, 1, 1, 1, 0))
    flow = Chain(*members, then=last) if kind is Chain else Batch(members, then=last)
    ended = wait_flow(app, flow.dispatch(app=app), timeout=60)
    assert project.wait(ended.callbacks["then"]).result == 5


def test_a_durable_job_emits_waits_and_repeats_no_step(project):
    job = project.push("order")
    events = follow(project.app, job)
    assert next(events).value == "charged"
    until(lambda: project.app.get(job).state == "pending")
    signal(project.app, job, "approval", "yes")
    assert list(events) == []
    assert (project.wait(job).result, len(project.events("charge"))) == ("yes", 1)


def test_a_debounced_job_runs_once_with_its_last_payload(project):
    jobs = {project.push("same", {"number": n}, unique="sum", debounce=3600) for n in (1, 2)}
    jobs.add(project.push("same", {"number": 3}, unique="sum", debounce=0.05))
    assert [project.wait(job).result for job in jobs] == [3]


def test_a_job_expires_in_a_queue_that_no_worker_serves(project):
    ended = project.wait(project.push("add", {"number": 1}, queue="unserved", expires=0.1))
    assert (ended.state, ended.reason.startswith("It expired")) == ("cancelled", True)


def test_jobs_are_found_by_their_contents_and_counted_in_the_history(project):
    job = project.push("echo", {"word": "needle"}, group="haystack", meta={"order": 4711})
    project.wait(project.push("echo", {"word": "straw"}))
    searches = [{"text": "eedl"}, {"payload": {"word": "needle"}}, {"meta": {"order": 4711}}]
    for filters in (*searches, {"group": "haystack"}):
        assert [found.id for found in project.app.jobs(**filters)] == [job], filters
    web = client_for(project.app)

    def runs():
        return {each["name"]: each["runs"] for each in web.get("/api/history").json()["jobs"]}

    until(lambda: runs().get("jobs.echo") == 2)


def test_the_dashboard_shows_jobs_and_a_running_one_can_be_cancelled(project):
    failed, running = project.wait(project.push("broken")), project.push("slow")
    noted(project, "slow")
    web = client_for(project.app)
    for path in ("/", "/workers", "/groups", "/flows", "/history", "/jobs?state=done"):
        assert web.get(path).status_code == 200, path
    assert "It broke." in text(web.get(f"/jobs/{failed.id}"))
    assert "broken" in text(web.get("/jobs?state=failed"))
    project.app.cancel(running)
    assert project.wait(running).state == "cancelled"


def test_a_worker_sits_out_a_crash_of_the_server(tmp_path):
    with (
        redis_server.running(*redis_server.DURABLE) as server,
        project_on(tmp_path, server.url) as project,
    ):
        job, worker = project.push("slow"), project.work()
        noted(project, "slow")
        server.stop()
        project.open_gate("slow")
        logged(worker, f"{server.url}: ")
        server.start()
        assert (project.wait(job).state, len(project.events("slow"))) == ("done", 1)
        assert project.wait(project.push("capped", queue="capped")).state == "done"


def test_crashes_of_the_server_under_load_lose_no_push_and_break_no_lock_or_flow(tmp_path):
    pushed, flows, has_crashed_enough = {}, [], threading.Event()

    def push_until_told(app):
        for number in itertools.count():
            if has_crashed_enough.is_set():
                return
            try:
                pushed[number] = app.push("jobs.same", {"number": number})
                if number % 50 == 0:
                    app.push("jobs.locked")
                    one, last = (app.prepare("jobs.add", {"number": n}) for n in (1, 0))
                    flows.append(Batch([one] * 3, then=last).dispatch(app=app))
            except DatabaseUnavailable:
                has_crashed_enough.wait(0.01)

    with (
        redis_server.running(*redis_server.DURABLE) as server,
        project_on(tmp_path, server.url) as project,
        ThreadPoolExecutor(1) as pool,
    ):
        app, workers = project.app, [project.work().ready() for _ in range(2)]
        producer = pool.submit(push_until_told, app)
        try:
            for _ in range(4):
                goal = app.stats().done + 150
                until(lambda goal=goal: app.stats().done >= goal)
                server.stop()
                server.start()
        finally:
            has_crashed_enough.set()
        producer.result()
        assert [project.wait(job).result for job in pushed.values()] == [*pushed]
        ended = [wait_flow(app, flow, timeout=60) for flow in flows]
        assert {project.wait(flow.callbacks["then"]).result for flow in ended} == {3}
        until(lambda: app.driver.count(Query(), ["status"]).keys() == {("done",)})
        assert most_at_once(project, "lock") == 1
        assert [worker.stop() for worker in workers] == [0, 0]


def contents(url):
    with Queuety(url) as app:
        rows = app.driver.select(Query(order="id"))
        history = sorted(app.driver.history([row.id for row in rows]))
        return rows, history, app.driver.scan_cells("", limit=1000)


def test_a_queue_is_copied_to_redis_and_back_and_goes_on_there(server, tmp_path, sqlite_url):
    with project_on(tmp_path, sqlite_url) as source:
        order = source.push("order", unique="order", group="tenant")
        source.push("broken")
        source.push("add", {"number": 1}, delay=3600, priority=3)
        source.push_many("limited", [{}] * 2)
        source.app.pause("paused")
        worker = source.work()
        until(lambda: source.app.stats().done == 2 and source.app.stats().processing == 0)
        assert worker.stop() == 0
        done = source.run("copy", "--keep-source", server.url)
        assert done.returncode == 0, done.stderr
    with project_on(tmp_path, server.url) as copy:
        done = copy.run("copy", "--keep-source", back := f"sqlite:///{tmp_path}/back.db")
        assert done.returncode == 0, done.stderr
        assert contents(back) == contents(server.url) == contents(sqlite_url)
        signal(copy.app, order, "approval", "yes")
        copy.work()
        assert (copy.wait(order).result, len(copy.events("charge"))) == ("yes", 1)
