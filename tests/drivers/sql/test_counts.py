"""The table of differences by which the SQL drivers count ended jobs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from queuety_core import NewJob, Query, Queuety
from queuety_core.cli.main import cli
from queuety_sql import counts
from support import counting
from support.databases import sql


def test_the_differences_stay_few_however_many_commits_there_were(sql_url, monkeypatch):
    monkeypatch.setattr(counts, "FOLD_EVERY", 7)
    with Queuety(sql_url) as app:
        for job in counting.running(app, 40):
            counting.finish(app.driver, job)
        assert app.stats().done == 40
    assert sql(sql_url, "SELECT jobs FROM queuety_counts ORDER BY 1") == [(1,)] * 5 + [(35,)]


def test_a_report_reads_no_ended_job_and_migrate_mends_what_own_sql_did(sql_url):
    with Queuety(sql_url) as app:
        for job in counting.running(app, 5):
            counting.finish(app.driver, job)
        sql(sql_url, "DELETE FROM queuety_jobs WHERE id = 1")
        sql(sql_url, "UPDATE queuety_jobs SET status = 'failed' WHERE id = 2")
        assert (app.stats().done, app.stats().failed) == (5, 0)
        assert CliRunner().invoke(cli, ["--url", sql_url, "migrate"]).exit_code == 0
        assert (app.stats().done, app.stats().failed) == (3, 1)


def test_recounts_at_the_same_time_correct_an_error_once(sql_url):
    with Queuety(sql_url) as app, ThreadPoolExecutor(4) as pool:
        app.driver.insert([NewJob("{}", "job")] * 3)
        for _ in range(5):
            sql(sql_url, "UPDATE queuety_jobs SET status = 'done'")
            sql(sql_url, "DELETE FROM queuety_counts")
            list(pool.map(lambda _: app.driver.recount(), range(4)))
            assert app.stats().done == 3


def test_a_wake_that_names_no_status_revives_no_job(sql_url):
    with Queuety(sql_url) as app:
        (job,) = counting.running(app, 1)
        counting.finish(app.driver, job)
        assert app.driver.wake(Query(ids=[job])) == 0
        assert (app.stats().done, app.stats().pending) == (1, 0)


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
def test_nobody_waits_for_an_open_transaction_that_has_ended_a_job(
    postgres_url, isolation, monkeypatch
):
    monkeypatch.setattr(counts, "FOLD_EVERY", 1)
    counting.check_that_nobody_waits(postgres_url, postgres_url, isolation)


def test_ending_jobs_takes_one_statement_between_begin_and_commit(postgres_url, monkeypatch):
    with Queuety(postgres_url) as app:
        (job,) = counting.running(app, 1)
        with app.driver.reading() as cursor:
            kind, sent = type(cursor), []
        execute = kind.execute
        monkeypatch.setattr(kind, "execute", lambda *a, **k: sent.append(a[1]) or execute(*a, **k))
        counting.finish(app.driver, job)
        assert len([text for text in sent if "DISCARD" not in text]) == 3
        assert app.stats().done == 1
