"""Tests for pytest-django, with the `queuety` fixture."""

from datetime import timedelta

import pytest
from django.db import transaction
from readers.jobs import send_digests
from readers.models import Reader
from readers.tasks import welcome


@pytest.mark.django_db
def test_every_reader_gets_a_digest_each_week(queuety, mailoutbox):
    Reader.objects.bulk_create(Reader(email=f"{n}@example.com") for n in range(5))
    queuety.advance(timedelta(days=7, seconds=3), raise_errors=True)
    queuety.assert_pushed(send_digests)
    assert len(mailoutbox) == 5


@pytest.mark.django_db
def test_a_task_is_rolled_back_with_its_reader(queuety):
    with transaction.atomic():
        welcome.enqueue(Reader.objects.create(email="ada@example.com").pk)
        queuety.assert_pushed("readers.tasks.welcome")
        transaction.set_rollback(True)
    queuety.assert_not_pushed()


@pytest.mark.django_db
@pytest.mark.filterwarnings("error:This test uses the database")
def test_without_the_fixture_a_task_still_stays_in_memory():
    result = welcome.enqueue(1)
    assert welcome.get_result(result.id).status == "READY"
