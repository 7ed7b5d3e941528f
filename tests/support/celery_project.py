"""A project whose workers run the application in `celery_tasks`."""

import contextlib
from pathlib import Path

from support import celery_tasks
from support.project import Project


@contextlib.contextmanager
def tasks_project(folder, url, celery="", **worker):
    """Yield a project, to whose queue the tasks are sent meanwhile."""
    with contextlib.closing(Project(folder, url)) as project, project.app:
        (folder / "support").symlink_to(Path(__file__).parent)
        project.configure(f'[celery]\napp = "support.celery_tasks:app"\n{celery}', **worker)
        celery_tasks.app.set_current()
        yield project


def job_of(project, result):
    (job,) = (j for j in project.app.jobs(limit=1000) if result.id in j.meta.values())
    return project.wait(job.id)
