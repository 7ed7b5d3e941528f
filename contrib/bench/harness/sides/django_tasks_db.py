"""django-tasks-db, the ORM backend of `django.tasks`, with its connections kept open."""

from contextlib import AbstractContextManager

from harness.processes import Family, running
from harness.sides.django_base import MANAGE, DjangoSide


class DjangoTasksDbSide(DjangoSide):
    unsettled_sql = (
        "SELECT 1 FROM django_tasks_database_dbtaskresult WHERE status = 'RUNNING' LIMIT 1"
    )

    def workers(self, processes: int | None = None) -> AbstractContextManager[Family]:
        command = [*MANAGE, "db_worker", "--no-startup-delay", "--no-reload", "--verbosity", "0"]
        return running(*[command] * (processes or 1))


SIDE = DjangoTasksDbSide
