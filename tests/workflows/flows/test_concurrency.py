"""Flows under real workers, concurrent changes and crashes."""

import contextlib
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import InvalidState, JobNotFound, Queuety, hookimpl
from queuety_flows import Batch, Chain, flow_jobs, get_flow, list_flows, retry_flow, wait_flow
from support.flow_jobs import callbacks, steps
from support.waiting import until


def together(calls):
    barrier = threading.Barrier(len(calls))

    def call(function):
        barrier.wait()
        with contextlib.suppress(InvalidState, JobNotFound):
            function()

    with ThreadPoolExecutor(len(calls)) as pool:
        list(pool.map(call, calls))


def pushed_callbacks(app, id):
    labels = [job.payload["label"] for job in app.jobs(limit=1000) if job.meta["flow"] == id]
    return sorted(label for label in labels if len(label) > 1)


def test_the_last_two_members_ending_together_push_each_callback_once(postgres_url):
    both = threading.Barrier(2)

    class Together:
        """Holds each ending, already written, until the other one is written too."""

        @hookimpl(tryfirst=True)
        def queuety_jobs_ended(self, jobs):
            both.wait(30)

    with Queuety(postgres_url, plugins=[Together()]) as app:
        flows = []
        for _ in range(5):
            members = [app.prepare(job, queue="members") for job in steps("ab")]
            flows.append(Batch(members, **callbacks()).dispatch())
            together([lambda: app.process_next("members")] * 2)

        assert [pushed_callbacks(app, id) for id in flows] == [["always", "then"]] * 5


def test_concurrent_cancels_and_deletes_in_a_chain_never_deadlock(postgres_url, monkeypatch):
    monkeypatch.setattr("queuety_core.storage.conflicts._PATIENCE", 0)  # A deadlock would show.
    with Queuety(postgres_url) as app:
        for _ in range(3):
            id = Chain(*steps("abcdefghijkl"), **callbacks()).dispatch()
            jobs = [job.id for job in flow_jobs(app, id)]
            calls = [lambda j=job: (app.cancel if j % 4 else app.delete)(j) for job in jobs[::-1]]
            together(calls)

            assert (get_flow(app, id).state, get_flow(app, id).cancelled) == ("cancelled", 12)
            assert pushed_callbacks(app, id) == ["always", "catch"]


def test_concurrent_retries_in_a_chain_leave_it_waiting_in_order(postgres_url):
    with Queuety(postgres_url) as app:
        id = Chain(*steps("abcd")).dispatch()
        jobs = [job.id for job in flow_jobs(app, id)]
        app.cancel(jobs[0])
        together([*(lambda j=job: app.retry(j) for job in jobs), lambda: retry_flow(app, id)])

        assert (app.stats().pending, app.stats().ready, get_flow(app, id).remaining) == (4, 1, 4)
        assert [app.process_next().id for _ in jobs] == jobs


JOBS = """
from queuety_flows import results

@job(backoff=0)
def member(n: int):
    time.sleep(0.002)
    if n % 100 == 99:
        gate(n // 100)
    note("member", n=n)
    return n

@job
def callback(role: str):
    return results()

@job
async def stuck():
    note("stuck")
    await asyncio.sleep(600)
"""


@pytest.mark.slow
def test_a_batch_survives_workers_killed_at_random(project):
    project.define(JOBS)
    project.configure(lease=2)
    app, rng = project.app, random.Random(7)
    ends = {role: app.prepare("jobs.callback", {"role": role}) for role in callbacks()}
    members = [app.prepare("jobs.member", {"n": n}) for n in range(1000)]
    id = Batch(members, **ends).dispatch(app=app)

    # Gates keep the batch from finishing before each kill.
    for tenth in (3, 7):
        worker, target = project.work(), rng.randrange(tenth * 100, tenth * 100 + 90)
        for opened in range(tenth):
            project.open_gate(opened)
        until(lambda n=target: len(project.events("member")) >= n, timeout=90)
        worker.kill()
        worker.wait()
        assert get_flow(app, id).remaining > 0
    for opened in range(10):
        project.open_gate(opened)
    project.work()

    flow = wait_flow(app, id, timeout=90)
    assert (flow.state, flow.done) == ("done", 1000)
    roles = Counter(job.payload["role"] for job in app.jobs(name="jobs.callback"))
    assert roles == {"then": 1, "always": 1}
    assert project.wait(flow.callbacks["then"]).result == list(range(1000))


@pytest.mark.slow
def test_a_worker_stops_a_cancelled_flow_and_later_prunes_it(sqlite_project):
    project, app = sqlite_project, sqlite_project.app
    project.define(JOBS)
    project.configure(top="retention = 1")
    chain = Chain("jobs.stuck", "jobs.stuck", catch=app.prepare("jobs.member", {"n": 1}))
    id = chain.dispatch(app=app)
    project.work()
    until(lambda: project.events("stuck"))

    # The worker may have stopped its job by the time that the command counts.
    assert project.run("flows", "cancel", id).stdout in (
        "1 job cancelled. Asked workers to stop 1 job that they had claimed.\n",
        "2 jobs cancelled.\n",
    )
    until(lambda: not list_flows(app))
    assert (len(project.events("stuck")), len(project.events("member"))) == (1, 1)
    assert app.scan("flows:") == {}
