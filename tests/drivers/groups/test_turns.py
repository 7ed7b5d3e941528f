"""Turns as an app sees them. The conformance suite checks each driver's claim."""

import random
from collections import Counter

import pytest
import sqlalchemy as sa

from queuety_core import Caps, GroupInfo, NewJob, Queuety, job
from queuety_memory import MemoryDriver
from support.databases import engine_for, sql

PLAIN = NewJob("{}", "job")


@job(group_by="tenant")
def sync(tenant: str):
    pass


def push(app, tenants):
    return app.push_many([sync.job(tenant) for tenant in tenants])


def test_process_next_takes_turns(app):
    push(app, "aaabbc")
    assert "".join(app.process_next().group for _ in range(6)) == "abcaba"


def test_processes_that_claim_once_still_take_turns(sqlite_url):
    order = ""
    with Queuety(sqlite_url) as app:
        push(app, "aaabbc")
    for _ in range(4):
        with Queuety(sqlite_url) as app:
            order += app.process_next().group
    assert order == "abca"


def test_the_pytest_fixture_takes_turns(queuety):
    push(queuety.app, "aab")
    assert [record.group for record in queuety.drain()] == ["a", "b", "a"]


def test_a_job_pushed_in_the_callers_transaction_has_its_group(sql_url):
    with Queuety(sql_url) as app:
        with engine_for(sql_url).begin() as connection:
            app.push("job", group="a", connection=connection)
        assert app.groups() == [GroupInfo("a", 1, 0)]


def test_random_claims_keep_every_rule(sql_url):
    """Whatever group goes first, a claim takes as many jobs of each priority as the model does."""
    chance, caps = random.Random(7), Caps(12, 3)
    with Queuety(sql_url) as app:
        driver = app.driver
        for _ in range(12):
            groups = [chance.choice([None, *"aabbcdé"]) for _ in range(chance.randrange(40))]
            jobs = [PLAIN._replace(priority=chance.randrange(3)).in_group(g) for g in groups]
            model, limit = MemoryDriver(), chance.randrange(1, 20)
            model.insert(jobs)
            pushed = driver.insert(jobs)
            claims = driver.claim("default", limit, 1, "worker", 60, caps)
            expected = model.claim("default", limit, 1, "worker", 60, caps)
            assert [c.priority for c in claims] == [c.priority for c in expected]
            assert max(Counter(c.group for c in claims if c.group).values(), default=0) <= 3
            driver.delete(pushed)


def statements_of(app, work):
    sent = []
    with app.driver.writing() as writer, app.driver.reading() as reader:
        for cursor in (writer, reader):
            cursor.connection.set_trace_callback(sent.append)
    work()
    return sent


@pytest.mark.parametrize("jobs", [0, 1, 5])
def test_without_groups_a_claim_is_one_statement_and_no_index_is_built(sqlite_url, jobs):
    with Queuety(sqlite_url) as app:
        app.driver.claim("default", 9, 1, "worker", 60)
        app.driver.insert([PLAIN] * jobs)
        assert len(statements_of(app, lambda: app.driver.claim("default", 9, 1, "w", 60))) == 1
        app.driver.migrate()
    indexes = sa.inspect(engine_for(sqlite_url)).get_indexes("queuety_jobs")
    assert "queuety_ungrouped" not in [index["name"] for index in indexes]


@pytest.mark.parametrize("caps", [Caps(), Caps(group_concurrency=1)])
@pytest.mark.parametrize(("backlog", "newcomer"), [("a", "b"), ("a", None), (None, "a")])
def test_a_backlog_costs_a_claim_nothing(sqlite_url, backlog, newcomer, caps):
    costs = []
    with Queuety(sqlite_url) as app:
        driver = app.driver
        for count in (10, 10, 2000):
            driver.insert([PLAIN.in_group(backlog)] * count + [PLAIN.in_group(newcomer)])
            steps = []
            with driver.writing() as cursor:
                cursor.connection.set_progress_handler(lambda: steps.append(1), 1)  # noqa: B023
            driver.migrate()
            steps.clear()
            claims = driver.claim("default", 4, 1, "worker", 60, caps)
            costs.append(len(steps))
            assert newcomer in [claim.group for claim in claims]
            sql(sqlite_url, "DELETE FROM queuety_jobs")
    assert 0 < costs[2] <= costs[1] * 1.2


def test_an_idle_queue_costs_a_worker_no_statement(project):
    project.define("@job\ndef quick(): pass")
    project.configure(queues=[f"q{number}" for number in range(1000)], poll_interval=600)
    jobs = [project.push("quick", queue=queue) for queue in ("q3", "q999", "unserved")]
    counting = """
        from queuety_core import hookimpl

        @hookimpl
        def queuety_worker_started(app):
            claim = app.driver.claim
            app.driver.claim = lambda queue, *rest: print("claim", queue) or claim(queue, *rest)
    """
    (project.folder / "counting.py").write_text("if True:" + counting)
    config = project.folder / "queuety.toml"
    config.write_text('load_plugins = ["counting"]\n' + config.read_text())
    lines = project.burst().output.splitlines()
    assert {line for line in lines if line.startswith("claim ")} == {"claim q3", "claim q999"}
    assert [project.app.get(job).state for job in jobs] == ["done", "done", "pending"]
