"""A push follows every atomic() that is open."""

import json

import pytest

pytestmark = pytest.mark.slow

EVERY_NESTING = """
    import itertools, json
    from django.db import transaction
    from queuety_core import ambient_app
    from shop.tasks import echo

    def nest(aliases, undone):
        if not aliases:
            ambient_app().push("plain"), ambient_app().push("keyed", unique="key")
            return echo.enqueue()
        with transaction.atomic(aliases[0]):
            result = nest(aliases[1:], undone - 1)
            transaction.set_rollback(undone == 0, aliases[0])
        return result

    ambient_app().stats()
    wrong = []
    for aliases in itertools.product(["default", "ledger", "audit"], repeat=3):
        for undone in range(4):
            result = nest(aliases, undone)
            ids = [job.id for job in ambient_app().jobs()]
            if len(ids) != (3 if undone == 3 else 0) or (ids and int(result.id) not in ids):
                wrong.append([aliases, undone])
            for id in ids:
                ambient_app().delete(id)
    print(json.dumps(wrong))
"""


@pytest.fixture
def site(sqlite_site):
    sqlite_site.configure("""
        for alias in ("ledger", "audit"):
            DATABASES[alias] = DATABASES["default"] | {"NAME": ROOT / f"{alias}.db"}
        QUEUETY["migrate"] = True
    """)
    return sqlite_site


def test_a_rollback_of_any_block_drops_the_push(site):
    assert json.loads(site.shell(EVERY_NESTING).splitlines()[-1]) == []


def test_a_push_that_waited_joins_the_outer_block_and_tests_follow_each_block(site):
    output = site.shell("""
        from django.db import connection, transaction
        from queuety_core import ambient_app
        from queuety_pytest import QueuetyFixture
        from pathlib import Path
        ambient_app().stats()
        with transaction.atomic(), connection.cursor() as cursor:
            with transaction.atomic("ledger"):
                ambient_app().push("joined")
                ambient_app().transact(lambda tx: tx.set("cell", 1))
            print(cursor.execute("SELECT name FROM queuety_jobs").fetchall())
        with QueuetyFixture(Path.cwd()).app as app, transaction.atomic():
            with transaction.atomic("ledger"):
                app.push("undone")
                transaction.set_rollback(True, "ledger")
            print(app.jobs())
    """)
    assert output.splitlines() == ["[('joined',)]", "[]"]


def test_a_task_that_waited_for_a_jobs_commit_also_waits_out_an_outage(site):
    output = site.shell("""
        from django.db import transaction
        from queuety_core import DatabaseUnavailable, ambient_app, job
        from shop.tasks import echo

        app, outages = ambient_app(), []

        def failing_once(real):
            def call(*args, **kwargs):
                if outages:
                    raise outages.pop()
                return real(*args, **kwargs)
            return call

        @job(name="sender", max_attempts=1)
        def sender():
            with transaction.atomic("ledger"):
                result = echo.enqueue()
                outages.append(DatabaseUnavailable("It is down."))
            return result.id

        sender.dispatch()
        for name in ("insert", "transaction"):
            setattr(app.driver, name, failing_once(getattr(app.driver, name)))
        print(app.get(int(app.process_next().result)).name, outages)
    """)
    assert output.splitlines()[-1] == "shop.tasks.echo []"
