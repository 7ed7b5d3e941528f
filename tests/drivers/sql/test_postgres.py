"""What only PostgreSQL has: poolers, plans, deadlocks, connections and schemas."""

import contextlib
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import ConfigError, Conflict, DatabaseError, NewJob, Query, Queuety, hookimpl
from queuety_postgres import connections
from support.databases import engine_for, layout, pgbouncer, sql
from support.waiting import until


def in_schema(url, schema):
    return Queuety(url, settings={"postgres": {"schema": schema}})


def table_counter(app, url, counter):
    app.close()  # A connection reports its counts when it ends, at the latest.
    ours = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
    until(lambda: len(sql(url, f"{ours} AND application_name = 'queuety'")) == 0)
    return sql(url, f"SELECT {counter} FROM pg_stat_user_tables WHERE relname = 'queuety_jobs'")[0][
        0
    ]


@pytest.mark.slow
def test_a_thousand_jobs_finish_behind_pgbouncer_in_transaction_mode(postgres_url, project_on):
    with pgbouncer(postgres_url) as url:
        project = project_on(url)
        project.define("""
            @job(backoff=0)
            def work(n: int):
                note("ran", n=n, attempt=current().attempt)
                if n % 100 == 0 and current().attempt == 1:
                    with current().hold(Limit(f"lock {n}", "a lock")):
                        raise ValueError(n)
        """)
        project.configure(processes=2)
        worker = project.work().ready()  # It makes the schema, and then has to poll for jobs.
        project.push_many("work", [{"n": n} for n in range(1, 1000)])
        with engine_for(url, connect_args={"prepare_threshold": None}).begin() as connection:
            project.push("work", {"n": 0}, connection=connection)
        until(lambda: project.app.stats().done == 1000)
        runs = Counter((event["n"], event["attempt"]) for event in project.events("ran"))
        assert runs == Counter(
            [(n, 1) for n in range(1000)] + [(n, 2) for n in range(0, 1000, 100)]
        )
        assert worker.stop() == 0
        assert "keeps trying" not in worker.output


def test_one_job_is_claimed_when_statistics_call_the_table_empty(sql_url):
    with Queuety(sql_url) as app:
        first = app.push("job")
        sql(sql_url, "ANALYZE")
        app.driver.insert([NewJob("{}", "job")] * 1000)
        assert [claim.id for claim in app.driver.claim("default", 1, 1, "worker", 60)] == [first]
        assert app.stats().processing == 1


def test_statements_are_prepared_on_a_direct_connection_and_never_through_a_pooler(postgres_url):
    def prepared_after_pushes(url):
        with Queuety(url) as app:
            for _ in range(10):
                app.push("job")
            with contextlib.closing(app.driver.engine.raw_connection()) as connection:
                return connection.execute("SELECT count(*) FROM pg_prepared_statements").fetchone()

    assert prepared_after_pushes(postgres_url) > (0,)
    with pgbouncer(postgres_url) as url:
        assert prepared_after_pushes(url) == (0,)


def test_a_plan_made_for_an_empty_table_is_not_kept_once_it_is_full(postgres_url, monkeypatch):
    monkeypatch.setattr(connections, "_IDLE_WORK_SECONDS", 0.01)  # The insert takes longer.
    with Queuety(postgres_url) as app:
        app.push("job")
        sql(postgres_url, "ALTER TABLE queuety_jobs SET (autovacuum_enabled = false)")
        sql(postgres_url, "VACUUM ANALYZE queuety_jobs")
        for _ in range(15):
            app.driver.claim("default", 1, 1, "worker", 60)
        app.driver.insert([NewJob("{}", "job")] * 10_000)
        time.sleep(1.1)  # The life of a plan.
        assert all(app.driver.claim("default", 1, 1, "worker", 60) for _ in range(10))
        assert table_counter(app, postgres_url, "seq_tup_read") < 10_000


@pytest.mark.parametrize("statistics", ["none", "fresh"])
def test_finding_a_batch_to_prune_does_not_read_all_the_expired_jobs(postgres_url, statistics):
    with Queuety(postgres_url) as app:
        app.push("job")
        sql(postgres_url, "ALTER TABLE queuety_jobs SET (autovacuum_enabled = false)")
        sql(
            postgres_url,
            "INSERT INTO queuety_jobs "
            "(status, queue, name, payload, pushed_at, available_at, finished_at) "
            "SELECT 'done', CASE WHEN n <= 4 THEN 'few' ELSE 'many' END, 'job', '{}', 0, 0, n "
            "FROM generate_series(1, 20000) AS n",
        )
        if statistics == "fresh":
            sql(postgres_url, "ANALYZE queuety_jobs")
        found = app.driver.select(Query(statuses=["done"], ended_by=15_000.0, limit=10))
        assert sorted(row.finished_at for row in found) == list(range(1, 11))
        assert 10 <= table_counter(app, postgres_url, "seq_tup_read + idx_tup_fetch") < 100


def test_a_claim_passes_over_a_job_that_another_transaction_has_locked(postgres_url):
    with Queuety(postgres_url) as app, engine_for(postgres_url).begin() as connection:
        locked, free = app.push("job"), app.push("job")
        connection.exec_driver_sql(f"SELECT FROM queuety_jobs WHERE id = {locked} FOR UPDATE")
        assert [claim.id for claim in app.driver.claim("default", 2, 1, "worker", 60)] == [free]


def test_a_transaction_that_loses_a_deadlock_is_repeated(postgres_url):
    both_hold_one, calls = threading.Barrier(2, timeout=30), Counter()

    def count_in_order(keys):
        def work(tx):
            calls[keys] += 1
            for key in keys:
                tx.set(key, tx.get(key, 0) + 1)
                if key == keys[0] and calls[keys] == 1:
                    both_hold_one.wait()
            tx.push("job")

        app.transact(work)

    with Queuety(postgres_url) as app, ThreadPoolExecutor(2) as pool:
        list(pool.map(count_in_order, ["ab", "ba"]))
        assert calls.total() > 2
        assert (app.scan(""), app.stats().pending) == ({"a": 2, "b": 2}, 2)


def test_a_deadlock_in_the_callers_transaction_is_the_callers_to_repeat(postgres_url):
    both_hold_one = threading.Barrier(2, timeout=30)

    def push_in_order(keys):
        with contextlib.suppress(Conflict), engine_for(postgres_url).begin() as connection:
            app.push("job", unique=keys[0], meta={"by": keys}, connection=connection)
            both_hold_one.wait()
            app.push("job", unique=keys[1], meta={"by": keys}, connection=connection)
            return keys

    with Queuety(postgres_url) as app, ThreadPoolExecutor(2) as pool:
        (winner,) = filter(None, pool.map(push_in_order, ["ab", "ba"]))
        assert [record.meta["by"] for record in app.jobs()] == [winner] * 2


class Cascade:
    """As in a flow: a job's end updates a shared cell, and cancels the job that waited for it."""

    def __init__(self):
        self.calls = Counter()

    @hookimpl
    def queuety_jobs_ended(self, tx, jobs):
        self.calls.update(job.id for job in jobs)
        tx.set("ended", tx.get("ended", 0) + len(jobs))
        tx.cancel([job.id + 1 for job in jobs])


def test_concurrent_cancels_that_cascade_do_not_deadlock(sql_url):
    cascade, start = Cascade(), threading.Barrier(12, timeout=30)

    def cancel(job):
        start.wait()
        app.transact(lambda tx: tx.cancel([job]), exclusive=True)

    with Queuety(sql_url, plugins=[cascade]) as app, ThreadPoolExecutor(12) as pool:
        jobs = app.driver.insert([NewJob("{}", "job")] * 24)
        list(pool.map(cancel, jobs[::2]))
        assert app.stats().cancelled == app.read("ended") == 24
        assert cascade.calls == Counter(jobs)  # No transaction had to be repeated.


@pytest.mark.slow
def test_a_worker_holds_five_connections_at_most_however_many_runners(postgres_url, project_on):
    project = project_on(postgres_url)
    project.define("""
        @job
        def work():
            with current().hold(Limit(f"lock {current().id}", "a lock")):
                current().progress(0.5)
                time.sleep(0.02)
    """)
    project.configure(processes=3, threads=4)
    project.push_many("work", [{}] * 300)
    project.app.close()
    worker, counts = project.work("--burst"), set()
    ours = "datname = current_database() AND application_name = 'queuety'"
    with engine_for(postgres_url, isolation_level="AUTOCOMMIT").connect() as connection:

        def has_exited():
            found = connection.exec_driver_sql(
                f"SELECT count(*) FROM pg_stat_activity WHERE {ours}"
            )
            counts.add(found.scalar())
            return worker.poll() is not None

        until(has_exited)
    assert project.app.stats().done == 300
    assert 2 <= max(counts) <= 5


def test_an_app_keeps_to_its_pool_size(postgres_url):
    app = Queuety(postgres_url, settings={"postgres": {"pool_size": 2}})
    count = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    count += "AND application_name = 'queuety'"
    with app, ThreadPoolExecutor(12) as pool:
        assert len(set(pool.map(lambda _: app.push("job"), range(60)))) == 60
        assert sql(postgres_url, count)[0][0] <= 2
    until(lambda: sql(postgres_url, count) == [(0,)], what="close to release the connections")


@pytest.mark.parametrize("schema", ["user", "1st_Mixed_" * 5])
def test_the_schema_setting_keeps_the_tables_in_that_schema(postgres_url, schema):
    with in_schema(postgres_url, schema) as app, contextlib.closing(app.driver.listen()) as ear:
        app.driver.migrate()
        until(lambda: not ear.wait(0.05))
        with engine_for(postgres_url).begin() as connection:
            connection.exec_driver_sql("SET LOCAL search_path = nowhere")
            job = app.push("job", connection=connection)
        assert ear.wait(30)
        assert layout(postgres_url) == {}
        assert "queuety_jobs" in layout(postgres_url, schema)
    with in_schema(postgres_url, schema) as again:
        assert again.get(job).name == "job"


def test_queues_in_different_schemas_share_nothing(postgres_url):
    with Queuety(postgres_url) as plain, in_schema(postgres_url, "other") as other:
        plain.push("plain", unique="key")
        with plain.driver.transaction(exclusive=True):
            other.cancel(other.push("other", unique="key"))
        assert [(r.name, r.state) for r in plain.jobs()] == [("plain", "pending")]
        assert [(r.name, r.state) for r in other.jobs()] == [("other", "cancelled")]


@pytest.mark.parametrize("schema", ['a"; DROP TABLE b; --', "a.b", "", "x" * 64, "é" * 40, "a\n"])
def test_a_schema_name_that_cannot_work_is_refused(schema):
    with pytest.raises(ConfigError, match="schema"):
        in_schema("postgresql:///unused", schema)


def test_the_tables_that_churn_have_their_own_autovacuum_settings(postgres_url):
    with Queuety(postgres_url) as app:
        app.driver.migrate()
    tuned = (
        "SELECT relname FROM pg_class WHERE 'autovacuum_vacuum_scale_factor=0' = ANY(reloptions)"
    )
    assert sorted(sql(postgres_url, tuned)) == [("queuety_cells",), ("queuety_jobs",)]


def test_a_role_that_may_only_read_and_write_rows_is_enough(own_server):
    sql(own_server.url, "CREATE DATABASE granted")
    sql(own_server.url, "CREATE ROLE clerk LOGIN")
    url = own_server.url.replace("/postgres", "/granted")
    with in_schema(url.replace("queuety@", "clerk@"), "jobs") as app:
        with pytest.raises(DatabaseError, match="permission denied"):
            app.push("job")
        with in_schema(url, "jobs") as owner:
            owner.driver.migrate()
        sql(url, "GRANT USAGE ON SCHEMA jobs TO clerk")
        sql(url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA jobs TO clerk")
        app.driver.migrate()  # As a worker does when it starts.
        app.cancel(app.push("job"))
        assert app.stats().cancelled == 1
