"""Run by `manage.py test`, beside a real queue that must stay empty."""

from asgiref.sync import sync_to_async
from django.db import transaction
from django.test import SimpleTestCase, TestCase, TransactionTestCase

from queuety_core import Queuety, ambient_app
from queuety_django import QueuetyMixin, as_job
from shop import jobs, tasks
from shop.models import Order

BUILT_AT_IMPORT = Queuety()


class Cases:
    def test_jobs_see_the_tests_rows(self):
        order = Order.objects.create(note="a")
        jobs.read_note.dispatch(order.pk)
        jobs.read_note_async.dispatch(order.pk)
        self.queuety.assert_pushed(jobs.read_note, {"order": order.pk})
        assert [job.result for job in self.queuety.drain(raise_errors=True)] == ["a", "a"]
        assert Order.objects.count() == 1

    async def test_an_async_test_can_drain(self):
        await Order.objects.acreate(note="a")
        result = await tasks.count.aenqueue("a")
        await sync_to_async(self.queuety.drain)(raise_errors=True)
        await result.arefresh()
        assert result.return_value == 1

    def test_a_rollback_undoes_its_own_pushes(self):
        with transaction.atomic():
            tasks.echo.enqueue("kept")
            with transaction.atomic():
                with transaction.atomic():
                    tasks.echo.enqueue("inner")
                transaction.set_rollback(True)
        with transaction.atomic():
            tasks.echo.enqueue("outer")
            transaction.set_rollback(True)
        assert self.queuety.pushed() == [self.queuety.assert_pushed(as_job(tasks.echo, "kept"))]

    def test_complete_works(self):
        jobs.order_once.dispatch("once")
        assert [job.result for job in self.queuety.drain()] == ["completed"]


class InTestCase(Cases, QueuetyMixin, TestCase):
    def test_a_push_adds_no_query_and_no_callback(self):
        with self.assertNumQueries(0), self.captureOnCommitCallbacks() as callbacks:
            tasks.echo.enqueue()
        assert callbacks == []


class InTransactionTestCase(Cases, QueuetyMixin, TransactionTestCase):
    pass


class WithoutTheMixin(TestCase):
    def test_a_push_goes_to_memory(self):
        assert tasks.echo.get_result(tasks.echo.enqueue().id).status == "READY"
        assert not ambient_app().driver.shared
        assert not BUILT_AT_IMPORT.driver.shared


class WithoutADatabase(QueuetyMixin, SimpleTestCase):
    def test_a_task_runs(self):
        tasks.echo.enqueue(1)
        assert self.queuety.drain()[0].result == [[1], {}]
