"""The task that both `django.tasks` backends run."""

from django_tasks import task

from harness.stopwatch import note_start


@task()
def noop(n: int, to: str, template: str) -> None:
    note_start(n)
