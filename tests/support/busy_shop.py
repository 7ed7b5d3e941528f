"""A PostgreSQL database with 200,000 jobs, a live worker, and something for every page to show."""

import contextlib
import secrets

import psycopg
from celery import Celery

from queuety_schedule import pause_schedule, run_now, set_schedule
from support.project import Project
from support.waiting import until

_JOBS = """
import logging
from pydantic import SecretStr
from queuety import Batch, Chain, WithoutOverlapping, child, chunked, emit, step, wait_for

@job(middleware=[WithoutOverlapping("export")])
def export(month: int):
    current().progress(0.29, "January")
    gate("never")

@job(max_attempts=1)
def charge(order: int, card: SecretStr):
    for number in range(250):
        logging.getLogger("shop.bank").warning("Asked the bank, try %d", number)
    emit({"order": order, "answer": "Please call us. " * 40})
    raise ConnectionError("The bank refused the connection.")

@chunked(size=3, wait=60)
def embed(pages: list[str]) -> list[int]:
    return [len(page) for page in pages]

@job
def pack(box: int):
    if box == 3:
        raise Defer(86400)

@job
def ship(order: int):
    step("label", lambda: {"carrier": "post", "tracking": "RR" + "1234567890" * 6})
    child("boxes", Batch([pack.job(box) for box in range(4)], name="Boxes"))

@job
def approve(order: int):
    return wait_for("approval")

@job
def open_shop():
    for page in ("one", "two", "three"):
        embed.dispatch(page)
    charge.dispatch(4711, SecretStr("4111 1111"))
    ship.dispatch(12)
    approve.dispatch(13)
    for month in (1, 2):
        export.dispatch(month)
"""

_FILL = """
INSERT INTO queuety_jobs (
    name, queue, group_key, payload, status, attempts,
    pushed_at, available_at, started_at, finished_at, error_class, error
)
SELECT
    'shop.' || queue, queue, CASE WHEN queue = 'mail' THEN 'tenant-' || least(n % 7, 3) END,
    json_build_object('order', 100000 + n, 'shop', 'de')::text, status, (ended IS NOT NULL)::int,
    at - 1, at + CASE WHEN status = 'delayed' THEN 172800 ELSE 0 END, ended - 0.1, ended,
    error, error || ': no mail server'
FROM
    generate_series(1, 200000) AS n,
    LATERAL (SELECT
        (ARRAY['mail', 'mail-eu', 'reports'])[1 + n % 3] AS queue,
        extract(epoch FROM now()) - sqrt(200000 - n) * 8 AS at,
        CASE WHEN n % 97 = 0 THEN 'failed' WHEN n % 53 = 0 THEN 'ready'
            WHEN n % 41 = 0 THEN 'delayed' ELSE 'done' END AS status
    ) AS job,
    LATERAL (SELECT
        CASE WHEN status IN ('done', 'failed') THEN at END AS ended,
        CASE WHEN status = 'failed' THEN
            CASE WHEN n % 5 = 0 THEN 'TimeoutError' ELSE 'OSError' END END AS error
    ) AS ending;
INSERT INTO queuety_counts (queue, status, jobs)
SELECT queue, status, count(*) FROM queuety_jobs WHERE finished_at IS NOT NULL GROUP BY 1, 2;
ANALYZE queuety_jobs
"""


class Shop:
    """Reads the tables with plain SQL, so that no figure is compared with its own source."""

    def __init__(self, project, connection):
        self.app, self.connection = project.app, connection

    def rows(self, sql):
        return self.connection.execute(sql).fetchall()

    def count(self, where):
        return self.rows(f"SELECT count(*) FROM queuety_jobs WHERE {where}")[0][0]

    def ids(self, name):
        found = self.rows(f"SELECT id FROM queuety_jobs WHERE name = '{name}' AND id > 200000")
        return sorted(id for (id,) in found)


@contextlib.contextmanager
def busy_shop(folder, url):
    """Yield the shop once nothing more changes in it."""
    project = Project(folder, url)
    with contextlib.closing(project), psycopg.connect(url, autocommit=True) as connection:
        app, shop = project.app, Shop(project, connection)
        app.stats()  # Makes the tables.
        connection.execute(_FILL)
        project.define(_JOBS)
        tables = f"""
            [logs]
            store = true
            [encryption]
            keys = ["{secrets.token_hex(32)}"]
            [queue.default]
            local_concurrency = 6
        """
        project.configure(tables, queues=["default"], threads=8)
        project.work()
        project.push("open_shop")
        for _ in range(3):
            app.push("shop.post", {"account": 7}, queue="ledger", sequence="account-7")
        with app, Celery(broker="queuety://") as celery:
            celery.send_task("shop.resize", [7], {"width": 640}, task_id="task-7")
        set_schedule(app, "nightly", "shop.report", cron="0 3 29 2 *", delay=600, queue="reports")
        run_now(app, "nightly")
        pause_schedule(app, "nightly")

        def is_still(failures):
            runs = shop.count("id > 200000 AND attempts > 0 AND status = 'done'")
            busy = shop.count("queue = 'default' AND status IN ('ready', 'processing')")
            failed = shop.rows("SELECT count(*) FROM queuety_attempts WHERE outcome = 'error'")
            return (runs, busy, failed) == (7, 1, [(failures,)])

        until(lambda: is_still(1), what="the shop's jobs")
        app.retry(*shop.ids("jobs.charge"))
        until(lambda: is_still(2), what="the retry")
        yield shop
