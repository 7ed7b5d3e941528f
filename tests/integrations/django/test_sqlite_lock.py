"""On SQLite, `atomic()` holds the lock that Queuety's own connection needs."""

import pytest

from queuety_core import Queuety

JOBS = """
from queuety_core import Limit
from queuety_durable import child, sleep, step
from queuety_events import emit


@job
def within_atomic(call: str) -> None:
    with transaction.atomic():
        Order.objects.create(note="rolled back")
        {
            "step": lambda: step("s", lambda: 1),
            "child": lambda: child("c", edition.job()),
            "sleep": lambda: sleep("z", 1),
            "write": lambda: current().write({"cell": 1}),
            "hold": lambda: current().hold(Limit("k", "k")).__enter__(),
            "flush": lambda: (emit(1), current().flush()),
            "pause": lambda: current().app.pause("other"),
        }[call]()


@job
def completing() -> None:
    emit("before")
    with transaction.atomic():
        emit("within")
        current().complete(connection, 7)


@job
def around_atomic() -> int:
    return step("s", transaction.atomic(lambda: Order.objects.create(note="kept").pk))
"""


def add_jobs(site):
    with (site.folder / "shop" / "jobs.py").open("a") as file:
        file.write(JOBS)


@pytest.mark.slow
def test_a_job_that_would_wait_for_its_own_atomic_fails_at_once(sqlite_site, sqlite_url):
    add_jobs(sqlite_site)
    sqlite_site.migrate()
    sqlite_site.work()
    with Queuety(sqlite_url) as app:
        for call in ("step", "child", "sleep", "write", "hold", "flush", "pause"):
            job = app.wait(app.push("shop.jobs.within_atomic", {"call": call}), timeout=30)
            assert (job.state, job.attempts) == ("failed", 1)
            assert "put atomic() inside the step's function" in str(job)
        assert app.wait(app.push("shop.jobs.around_atomic"), timeout=30).result == 1


@pytest.mark.slow
def test_a_job_that_has_emitted_completes_inside_atomic(sqlite_site, sqlite_url):
    add_jobs(sqlite_site)
    sqlite_site.migrate()
    sqlite_site.work()
    with Queuety(sqlite_url) as app:
        job = app.wait(app.push("shop.jobs.completing"), timeout=30)
        assert job.result == 7
        assert [entry.value for entry in app.streams.read(job.id, "events")] == ["before", "within"]


@pytest.mark.slow
def test_cancel_inside_atomic_is_refused_and_leaves_the_block_usable(sqlite_site):
    sqlite_site.migrate()
    sqlite_site.shell("""
        import pytest
        from django.db import transaction
        from queuety_core import InvalidState, ambient_app
        app = ambient_app()
        job = app.push("mail")
        with transaction.atomic():
            with pytest.raises(InvalidState, match="outside the block"):
                app.cancel(job)
            transaction.on_commit(lambda app=app, job=job: app.cancel(job))
        assert app.get(job).state == "cancelled"
    """)


@pytest.mark.slow
def test_an_atomic_that_does_not_hold_the_queues_lock_stops_nothing(sqlite_site):
    sqlite_site.configure("""
        DATABASES["default"]["OPTIONS"] = {"transaction_mode": "DEFERRED"}
        DATABASES["other"] = DATABASES["default"] | {
            "NAME": ROOT / "other.db", "OPTIONS": {"transaction_mode": "IMMEDIATE"}
        }
    """)
    sqlite_site.migrate()
    sqlite_site.shell("""
        from django.db import transaction
        from queuety_core import ambient_app
        job = ambient_app().push("mail")
        with transaction.atomic(), transaction.atomic("other"):
            ambient_app().cancel(job)
        assert ambient_app().get(job).state == "cancelled"
    """)
