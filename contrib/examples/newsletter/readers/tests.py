"""Tests for `manage.py test`."""

from django.core import mail
from django.test import TestCase

from queuety.django import QueuetyMixin, as_job
from readers.models import Reader
from readers.tasks import welcome


class SubscribingTests(QueuetyMixin, TestCase):
    def test_a_new_reader_is_welcomed_by_a_worker(self):
        self.client.post("/", {"email": "ada@example.com"})
        self.queuety.assert_pushed(as_job(welcome, Reader.objects.get().pk))
        self.assertEqual(mail.outbox, [])
        self.queuety.drain(raise_errors=True)
        self.assertEqual(mail.outbox[0].to, ["ada@example.com"])

    def test_a_bad_address_pushes_nothing(self):
        self.client.post("/", {"email": "ada"})
        self.queuety.assert_not_pushed()

    def test_the_dashboard_is_behind_the_admins_login(self):
        self.assertRedirects(self.client.get("/queue/"), "/admin/login/?next=/queue/")
