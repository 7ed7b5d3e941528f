"""Version 0.1.0 and today's code use one database at the same time."""

import time
from itertools import accumulate

import pytest
import sqlalchemy as sa

from queuety_core import Queuety
from release.installs import events, set_up_project
from release.pushed_work import check_pushed_work
from support.waiting import until

pytestmark = pytest.mark.slow

BOTH = ("release", "today")


@pytest.mark.parametrize("database", ["created", "upgraded"])
def test_both_versions_work_on_a_database_that_todays_code(database, release, today, sql_url):
    set_up_project(sql_url)
    if database == "upgraded":
        release.command("migrate")
    today.command("migrate")

    # Each worker has a queue of its own, so that both must take part, and both serve "ticks".
    with (
        Queuety(sql_url) as app,
        release.worker("release", "ticks"),
        today.worker("today", "ticks"),
    ):
        check_shared_locks(app, release, today)
        check_shared_rate_limit(app)
        check_durable_jobs_change_hands(app, release, today)
        check_commands(release)

    ticks = [event["scheduled_for"] for event in events("tick")]
    assert len(ticks) == len(set(ticks)) > 0


def check_shared_locks(app, release, today):
    # Hold all the work back until it is pushed, so that the workers compete for it.
    for queue in BOTH:
        app.pause(queue)
    pushed = [release.program("push", *BOTH), today.program("push", *BOTH)]
    started = time.time()
    for queue in BOTH:
        app.resume(queue)
    for ids in pushed:
        check_pushed_work(app, ids)

    for event in ("single", "pair", "brief", "add", "after nap"):
        assert {found["by"] for found in events(event)} == set(BOTH)
    for lock, capacity in (("single", 1), ("pair", 2)):
        assert len(events(lock)) == 2 * 24
        assert max(accumulate(event["change"] for event in events(lock))) <= capacity

    # A job records its start late on a busy machine, but never early. So count from `started`.
    starts = sorted(event["time"] - started for event in events("brief"))
    assert all(start >= number // 4 for number, start in enumerate(starts)), starts


def check_shared_rate_limit(app):
    """The limit is six an hour. Each version takes two slots, then they race for the last two."""
    for queue in BOTH * 2:
        assert app.wait(app.push("jobs.hourly", queue=queue), timeout=40).state == "done"
    for queue in BOTH * 4:
        app.push("jobs.hourly", queue=queue)

    def ran_or_waiting():
        waiting = sum(limit.waiting for limit in app.limits() if "hourly" in limit.key)
        return len(app.jobs(name="jobs.hourly", state="done")) + waiting

    until(lambda: ran_or_waiting() == 12 and len(events("hourly")) >= 6)
    assert len(events("hourly")) == 6


def check_durable_jobs_change_hands(app, release, today):
    for first, second in ((release, today), (today, release)):
        ids = first.program("orders", "start", f"orders-of-{first.name}")
        second.program("orders", "finish", f"orders-of-{first.name}")
        assert app.get(ids["approved"]).result == {"charge": ids["approved"]}
        assert app.get(ids["refused"]).state == "failed"
        ran = {
            step: [event["by"] for event in events(step) if event["job"] in ids.values()]
            for step in ("charge", "ship", "refund")
        }
        assert ran == {"charge": [first.name] * 2, "ship": [second.name], "refund": [second.name]}


def check_commands(release):
    answers = release.program("operate")
    assert sorted(worker["queues"][0] for worker in answers["workers"]) == list(BOTH)
    assert answers["show"]["state"] == "pending"
    assert answers["cancel"]["cancelled"] == answers["retry"]["retried"] == 1
    assert answers["delete"]["deleted"] == 1


def test_todays_code_pushes_to_a_database_that_is_not_yet_upgraded(release, today, sql_url):
    set_up_project(sql_url)
    release.command("migrate")
    before = schema_of(sql_url)
    ids = today.program("push", "default")
    assert schema_of(sql_url) == before

    with Queuety(sql_url) as app, release.worker():
        check_pushed_work(app, ids)


def schema_of(url):
    url = url.replace("postgresql://", "postgresql+psycopg://")
    tables = sa.MetaData()
    tables.reflect(sa.create_engine(url, poolclass=sa.NullPool))
    return {
        name: (table.columns.keys(), {index.name for index in table.indexes})
        for name, table in tables.tables.items()
    }
