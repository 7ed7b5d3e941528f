"""What the tests of each SQL driver's counts share."""

from concurrent.futures import ThreadPoolExecutor

from queuety_core import NewJob, Queuety
from queuety_dbapi import DbapiConnection
from support.databases import engine_for


def running(app, number):
    app.driver.insert([NewJob("{}", "job")] * number)
    return [claim.id for claim in app.driver.claim("default", number, 1, "worker", 600)]


def finish(store, job):
    assert store.amend([], [(job, 1)], {"status": "done", "finished_at": 1.0})


def check_that_nobody_waits(url, engine_url, isolation):
    """Two users' transactions stay open, while our own end jobs, fold, delete and recount."""
    engine = engine_for(engine_url, isolation_level=isolation)
    with Queuety(url) as app, ThreadPoolExecutor(1) as pool:
        first, second, *others = running(app, 6)
        finish(app.driver, others.pop())

        def finish_within(connection, job):
            with app.driver.transaction(connection=wrapped(connection)) as store:
                finish(store, job)

        def go_on():
            for job in others:
                finish(app.driver, job)
            app.driver.delete(others[:1])
            app.driver.recount()
            return app.stats()

        def wrapped(connection):
            return DbapiConnection(connection.connection.dbapi_connection, engine.dialect.name)

        with engine.connect() as kept, engine.connect() as undone:
            finish_within(kept, first)
            finish_within(undone, second)
            stats = pool.submit(go_on).result(20)
            assert (stats.done, stats.processing) == (3, 2)
            kept.connection.commit()
            undone.connection.rollback()
        assert (app.stats().done, app.stats().processing) == (4, 1)
