"""When a task that is sent inside Django's `atomic()` is stored."""

import pytest

from support.django_project import DjangoProject

SCRIPT = """
from celery import Celery
from django.core.management import call_command
from django.db import transaction
from queuety_core import ambient_app

call_command("migrate", verbosity=0)
app = Celery(broker="queuety://", backend="queuety://")


@app.task(name="note")
def note(tag): ...


def tags():
    return sorted(job.payload["args"][0] for job in ambient_app().jobs())


with transaction.atomic():
    # Django calls this first after the commit, so a crash here would lose no task.
    transaction.on_commit(lambda: print("at the commit:", tags()))
    note.delay_on_commit("committed")
with transaction.atomic():
    note.delay_on_commit("rolled back")
    result = note.delay("sent")
    try:
        result.get(timeout=0.01)
    except Exception as error:
        print(type(error).__name__)
    transaction.set_rollback(True)
print("after the rollback:", tags())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("database", "transactional", "joins"),
    [("postgres", False, False), ("postgres", True, True), ("sqlite", False, True)],
)
def test_delay_on_commit_joins_the_transaction_and_delay_only_where_it_must(
    request, tmp_path, database, transactional, joins
):
    project = DjangoProject.copy(tmp_path / "project", request.getfixturevalue(f"{database}_url"))
    project.configure(f"QUEUETY['celery'] = {{'transactional': {transactional}}}")
    assert project.shell(SCRIPT).splitlines() == [
        "at the commit: ['committed']",
        "InvalidState" if joins else "TimeoutError",
        f"after the rollback: {['committed'] if joins else ['committed', 'sent']}",
    ]
