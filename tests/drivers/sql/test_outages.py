"""The database goes away, drops connections, stays locked or fills up."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter

import pytest
import sqlalchemy as sa

from queuety_core import DatabaseUnavailable, Queuety
from support.databases import engine_for, sql
from support.postgres import scratch_database
from support.waiting import until

LEASE = 4

JOBS = """
    @job(max_attempts=1)
    def work(seconds: float = 0, until: str = ""):
        note("ran", job=current().id)
        time.sleep(seconds)
        if until:
            gate(until)
        note("returned", job=current().id)
"""


def assert_each_ran_once(project, jobs):
    until(lambda: (stats := project.app.stats()).pending + stats.processing == 0)
    records = project.app.jobs(limit=len(jobs) + 1)
    assert {r.id: (r.state, r.attempts) for r in records} == dict.fromkeys(jobs, ("done", 1))
    assert Counter(event["job"] for event in project.events("ran")) == Counter(jobs)


def start_two_busy_workers(project):
    """Return two workers, and for each a job that it runs until the gate "end" opens."""
    project.define(JOBS)
    project.configure(lease=LEASE, threads=3)
    jobs = [project.push("work", {"until": "end"}, queue=queue) for queue in "ab"]
    workers = [project.work(queue, "default") for queue in "ab"]
    until(lambda: len(project.events("ran")) == 2)
    return workers, jobs


@contextlib.contextmanager
def second_is_late(project, workers):
    """End an outage in this block. The first worker then sees the second's lapsed leases."""
    first, second = workers
    second.send_signal(signal.SIGSTOP)
    os.waitpid(second.pid, os.WUNTRACED)  # Or it might yet take a lock, and stop with it.
    try:
        yield
        until(lambda: first.pid in [worker.pid for worker in project.app.workers()])
        time.sleep(0.3)
    finally:
        second.send_signal(signal.SIGCONT)


def assert_rode_it_out(project, workers, held, others):
    time.sleep(LEASE)  # By now each worker is rescuing again.
    project.open_gate("end")
    assert_each_ran_once(project, held + others)
    assert [len(project.app.get(job).history) for job in held] == [1, 1]
    for worker in workers:
        assert "The worker keeps trying." in worker.output
        until(lambda: "The database answers again." in worker.output)  # noqa: B023
        assert worker.stop() == 0
        assert "Traceback" not in worker.output


@pytest.mark.slow
def test_each_job_runs_once_when_postgres_crashes_for_longer_than_the_lease(own_server, project_on):
    with scratch_database(own_server.url) as url:
        project = project_on(url)
        workers, held = start_two_busy_workers(project)
        jobs = project.push_many("work", [{"seconds": 0.02}] * 300)
        until(lambda: len(project.events("ran")) > 30)
        own_server.stop("immediate")
        try:
            time.sleep(LEASE + 0.5)
            assert len(project.events("ran")) < len(jobs)
        finally:
            with second_is_late(project, workers):
                own_server.start()
        assert_rode_it_out(project, workers, held, jobs)


FULL_EXCEPT_FOR_QUEUE_A = """
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE disk_full; END $$;
    CREATE TRIGGER disk BEFORE UPDATE ON queuety_jobs FOR EACH ROW
    WHEN (NEW.status = 'processing' AND NEW.queue != 'a') EXECUTE FUNCTION refuse()
"""


@pytest.mark.slow
def test_no_job_is_rescued_while_a_full_disk_refuses_only_some_writes(postgres_url, project_on):
    """The first worker can renew its leases but not claim, and the second can do neither."""
    project = project_on(postgres_url)
    workers, held = start_two_busy_workers(project)
    sql(postgres_url, FULL_EXCEPT_FOR_QUEUE_A)
    job = project.push("work")
    is_long_lapsed_or_rescued = (
        f"SELECT lease_until + {LEASE} < extract(epoch FROM now()) OR status != 'processing' "
        "FROM queuety_jobs WHERE queue = 'b'"
    )
    until(lambda: sql(postgres_url, is_long_lapsed_or_rescued) == [(True,)])
    sql(postgres_url, "DROP TRIGGER disk ON queuety_jobs")
    assert_rode_it_out(project, workers, held, [job])


def test_a_push_in_an_outage_raises_and_the_same_app_works_afterwards(own_server):
    with scratch_database(own_server.url) as url, Queuety(url) as app:
        before = app.push("job")
        own_server.stop("immediate")
        try:
            for call in (lambda: app.push("job"), lambda: Queuety(url).push("job"), app.stats):
                with pytest.raises(DatabaseUnavailable, match="refused") as caught:
                    call()
                assert str(caught.value).startswith(url)
                assert "\n" not in str(caught.value)
        finally:
            own_server.start()
        after = app.push("job")
        assert [record.id for record in app.jobs()] == [after, before]


def test_the_first_push_after_connections_were_dropped_succeeds(postgres_url):
    with Queuety(postgres_url) as app:
        first = app.push("job")
        assert terminate(postgres_url)
        assert app.push("job") > first


def terminate(url, where="true"):
    return sql(
        url,
        "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity "
        f"WHERE datname = current_database() AND application_name = 'queuety' AND {where}",
    )


@pytest.mark.slow
def test_a_worker_gets_over_dropped_connections(postgres_server_url, postgres_url, project_on):
    project = project_on(postgres_url)
    project.define(JOBS)
    project.configure(lease=3600, poll_interval=3600)  # Only a notification can wake it.
    worker = project.work().ready()
    jobs = []

    def is_deaf_to_a_silent_push():
        with Queuety(postgres_url, settings={"postgres": {"notify": False}}) as silent:
            jobs.append(silent.push("jobs.work"))
        time.sleep(0.5)
        return project.app.get(jobs[-1]).state == "pending"

    # A restored listener makes the worker look at its queue, and hears the next push.
    until(is_deaf_to_a_silent_push)
    until(lambda: terminate(postgres_url, "query ~ '^(UNLISTEN|SELECT seat)'"))
    assert project.wait(jobs[-1]).state == "done"
    jobs.append(project.push("work", {"until": "end"}))
    until(lambda: len(project.events("ran")) == len(jobs))

    # A job returns while no connection can be had, and its outcome is stored later.
    allow = f"ALTER DATABASE {sa.make_url(postgres_url).database} ALLOW_CONNECTIONS"
    with engine_for(postgres_url, isolation_level="AUTOCOMMIT").connect() as connection:
        sql(postgres_server_url, f"{allow} false")
        connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid != pg_backend_pid()"
        )
        project.open_gate("end")
        until(lambda: len(project.events("returned")) == len(jobs))
        time.sleep(0.5)
        sql(postgres_server_url, f"{allow} true")
    assert_each_ran_once(project, jobs)
    assert worker.stop() == 0


@pytest.mark.slow
def test_workers_wait_while_another_program_holds_sqlites_write_lock(sqlite_url, project_on):
    project = project_on(f"{sqlite_url}?timeout=1")
    workers, held = start_two_busy_workers(project)
    jobs = project.push_many("work", [{"seconds": 0.02}] * 100)
    until(lambda: len(project.events("ran")) > 10)
    with contextlib.closing(sqlite3.connect(sa.make_url(sqlite_url).database, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(DatabaseUnavailable, match="stayed locked for 1 s"):
            project.push("work")
        assert project.app.stats().processing >= 2  # Reading goes on.
        time.sleep(LEASE)
        with second_is_late(project, workers):
            other.rollback()
    assert_rode_it_out(project, workers, held, jobs)


def test_waiting_for_the_database_does_not_time_out_a_job_that_has_not_begun(sqlite_project):
    project = sqlite_project
    project.define("""
        from queuety_rate_limited import RateLimited
        from queuety_timeout import Timeout

        class Gated:
            def handle(self, job, next):
                note("claimed")
                gate("locked")
                next(job)

        @job(max_attempts=1, middleware=[Gated(), Timeout(seconds=0.5), RateLimited(9, window=9)])
        def work():
            note("ran")
            time.sleep(100)
    """)
    job = project.push("work")
    project.work()
    until(lambda: project.events("claimed"))
    with contextlib.closing(
        sqlite3.connect(sa.make_url(project.url).database, timeout=60)
    ) as other:
        other.execute("BEGIN IMMEDIATE")
        project.open_gate("locked")
        time.sleep(0.8)

    assert project.wait(job).error == "JobTimeout: The job ran past its limit of 0.5 s."
    assert len(project.events("ran")) == 1


FILL = """
import json, resource, sys
from queuety_core import DatabaseUnavailable, Queuety

app, stored = Queuety(sys.argv[1]), []
payload = {"text": "x" * 20_000}
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, most))
try:
    while len(stored) < 1000:
        stored.append(app.push("job", payload))
except DatabaseUnavailable as error:
    message = str(error)
try:
    app.transact(lambda tx: [tx.push("half of a batch", payload) for _ in range(50)])
except DatabaseUnavailable:
    pass
readable = app.stats().pending
resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
print(json.dumps([message, readable, [*stored, app.push("job", payload)]]))
"""


def test_a_push_to_a_full_disk_raises_and_what_was_stored_is_intact(sqlite_url):
    done = subprocess.run([sys.executable, "-c", FILL, sqlite_url], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    message, readable, stored = json.loads(done.stdout)
    assert "full" in message.partition("jobs.db: ")[2]
    assert readable == len(stored) - 1 > 0
    assert sql(sqlite_url, "PRAGMA integrity_check") == [("ok",)]
    with Queuety(sqlite_url) as app:
        found = {record.id: len(record.payload["text"]) for record in app.jobs(limit=2000)}
    assert found == dict.fromkeys(stored, 20_000)
