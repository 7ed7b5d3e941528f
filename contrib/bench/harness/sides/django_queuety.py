"""Queuety as the backend of `django.tasks`, with Django's signals and connection recycling."""

from contextlib import AbstractContextManager

from harness.processes import Family, running
from harness.sides.django_base import MANAGE, DjangoSide


class DjangoQueuetySide(DjangoSide):
    unsettled_sql = "SELECT 1 FROM queuety_jobs WHERE status = 'processing' LIMIT 1"

    def workers(self, processes: int | None = None) -> AbstractContextManager[Family]:
        size = ["--processes", str(processes)] if processes else []
        return running([*MANAGE, "queuety", "work", "--quiet", *size])


SIDE = DjangoQueuetySide
