"""What the two `django.tasks` backends share: only the settings and the worker differ."""

import os
import sys
from collections.abc import Iterable, Sequence

import django
from django.core.management import call_command
from django.db import connections, transaction

from harness.sides.base import Side
from harness.stopwatch import Payload

MANAGE = [sys.executable, "-m", "django"]


class DjangoSide(Side):
    def open(self) -> None:
        os.environ["DJANGO_SETTINGS_MODULE"] = "harness.sides.django_project"
        django.setup()
        self.resources.callback(connections.close_all)
        call_command("migrate", verbosity=0)

    def push_each(self, payloads: Iterable[Payload]) -> None:
        from harness.sides.django_noop import noop  # A task needs Django to be set up.

        for payload in payloads:
            noop.enqueue(**payload)

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        with transaction.atomic():
            self.push_each(payloads)
