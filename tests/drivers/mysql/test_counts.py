"""The table of differences by which ended jobs are counted."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from queuety_core import Queuety
from queuety_sql import counts
from support import counting


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_nobody_waits_for_an_open_transaction_that_has_ended_a_job(url, isolation, monkeypatch):
    monkeypatch.setattr(counts, "FOLD_EVERY", 1)
    engine_url = sa.make_url(url).set(drivername="mysql+pymysql")
    counting.check_that_nobody_waits(url, engine_url, isolation)


def test_the_differences_stay_few_and_recounts_correct_an_error_once(server, url, monkeypatch):
    monkeypatch.setattr(counts, "FOLD_EVERY", 7)
    database = sa.make_url(url).database
    with Queuety(url) as app, ThreadPoolExecutor(4) as pool:
        for job in counting.running(app, 15):
            counting.finish(app.driver, job)
        assert list(server.sql("SELECT jobs FROM queuety_counts", database)) == [(14,), (1,)]
        for left in range(14, 10, -1):
            server.sql("DELETE FROM queuety_jobs LIMIT 1", database)
            list(pool.map(lambda _: app.driver.recount(), range(4)))
            assert app.stats().done == left
