import pytest
from django.db import connection, transaction
from shop import jobs, tasks
from shop.models import Order

from queuety_core import DatabaseError, InvalidArgument, Queuety, ambient_app
from queuety_flows import Chain


def ended(job):
    return ambient_app().wait(job, timeout=60)


def test_a_job_commits_with_the_row_that_it_reads():
    with transaction.atomic():
        order = Order.objects.create(note="fresh")
        pushed = [jobs.read_note.dispatch(order.pk), jobs.read_note_async.dispatch(order.pk)]
        assert not {job.id for job in ambient_app().jobs()}.intersection(pushed)
    assert [ended(job).result for job in pushed] == ["fresh", "fresh"]


def test_every_kind_of_push_rolls_back():
    app = ambient_app()
    before = [job.id for job in app.jobs()]
    with transaction.atomic():
        jobs.edition.dispatch()
        jobs.edition.job().dispatch(connection=connection, unique="key")
        app.push_many([jobs.edition.job()] * 2)
        Chain(jobs.edition.job(), jobs.edition.job()).dispatch()
        app.transact(lambda tx: tx.set("cell", 1))
        result = tasks.echo.enqueue()
        result.refresh()
        transaction.set_rollback(True)
    assert [job.id for job in app.jobs()] == before
    assert app.read("cell") is None


def test_a_savepoint_takes_only_its_own_push_with_it():
    with transaction.atomic():
        ambient_app().push("kept", queue="savepoints")
        with transaction.atomic():
            ambient_app().push("undone", queue="savepoints")
            transaction.set_rollback(True)
    assert [job.name for job in ambient_app().jobs(queue="savepoints")] == ["kept"]


def test_a_push_joins_a_manual_transaction():
    transaction.set_autocommit(False)
    try:
        ambient_app().push("undone", queue="manual")
        transaction.rollback()
    finally:
        transaction.set_autocommit(True)
    assert ambient_app().jobs(queue="manual") == []


def test_a_failed_push_rolls_the_block_back_as_a_failed_query_does():
    app = ambient_app()
    nameless = app.prepare("x")._replace(name=None)
    with transaction.atomic():
        Order.objects.create(note="beside a failure")
        with pytest.raises(DatabaseError):
            app.transact(lambda tx: tx.insert([nameless]))
    assert not Order.objects.filter(note="beside a failure").exists()


def test_a_connection_outside_atomic_is_refused():
    with pytest.raises(InvalidArgument, match=r"inside transaction.atomic\(\)"):
        jobs.edition.job().dispatch(connection=connection)


def test_a_queue_elsewhere_gets_its_jobs_on_commit():
    with Queuety(settings={"url": "memory://"}) as app:
        with transaction.atomic():
            jobs.edition.dispatch()
            transaction.set_rollback(True)
        with transaction.atomic():
            result = tasks.echo.enqueue()
            ids = jobs.edition.dispatch(), Chain(jobs.edition.job()).dispatch(), result.id
            assert (ids, app.jobs()) == ((0, "", "0"), [])
        assert len(app.jobs()) == 3
        assert app.get(int(result.id)).name == "shop.tasks.echo"


def test_complete_commits_with_the_orm():
    assert ended(jobs.order_once.dispatch("once")).result == "completed"
    assert Order.objects.filter(note="once").count() == 1


def test_a_transaction_that_a_job_leaves_open_harms_no_later_job():
    ended(jobs.leave_atomic_open.dispatch())
    for job in [jobs.order_once.dispatch("later") for _ in range(4)]:
        assert ended(job).result == "completed"
    assert not Order.objects.filter(note="never committed").exists()
