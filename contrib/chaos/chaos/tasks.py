"""A Celery application. Each task's id is its number `n`."""

import os
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from celery import Celery, Task

from chaos import journal
from chaos.plan import Fate

QUEUE = "celery"
ONCE, LATE = "chaos.tasks.Once", "chaos.tasks.Late"
KINDS = (ONCE, LATE)

celery = Celery("chaos", broker="queuety://", backend="queuety://")
celery.set_default()


class Answer(NamedTuple):
    """What Celery tells a caller who waits for a task."""

    state: str
    result: Any


def _work(task: Task, given: Any = None, *, n: int, fate: Fate, **_: Any) -> list[float]:
    """`given` is the result of a chain's last step, or those of a chord's members."""
    with journal.recorded(n, journal.taken_up()) as run:
        if given is not None:
            journal.record_sight(run, given)
        time.sleep(0.002)
        if fate == "crashes" and run.attempt == 1:
            journal.record_end(run, "crashed")
            os._exit(9)
        if fate == "fails":
            raise ValueError("Never.")
        if fate == "errs" and not task.request.retries:
            raise task.retry(countdown=0.05)
    return run.mark


celery.task(_work, name=ONCE, bind=True, lazy=False)
celery.task(_work, name=LATE, bind=True, lazy=False, acks_late=True, reject_on_worker_lost=True)


def signature(kind: str, n: int, fate: Fate, family: int | None = None, role: str = "") -> Any:
    fields = {"n": n, "fate": fate, "family": family, "role": role}
    return celery.tasks[kind].s(**fields).set(task_id=str(n))


def answers(numbers: Iterable[int]) -> dict[int, Answer]:
    """Return those that are ready, in the ambient app."""
    ready = celery.backend.get_many([*map(str, numbers)], max_iterations=1)
    return {int(n): Answer(meta["status"], meta["result"]) for n, meta in ready}
