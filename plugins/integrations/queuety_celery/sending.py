"""Decides when what Celery sends is committed: at once, with Django, or with a task's ending."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from kombu.exceptions import OperationalError

from queuety_celery import writes
from queuety_celery.broker import is_our_broker
from queuety_celery.writes import Writes
from queuety_core import (
    AmbientTransaction,
    CommitUnknown,
    DatabaseUnavailable,
    NewJob,
    Queuety,
    Transaction,
    ambient_app,
)

T = TypeVar("T")

_MOST_TOGETHER, _MOST_BYTES_TOGETHER = 200, 2**22
"""Workers can start on a large group while the rest of it is made."""


class Hold:
    """Gathers what commits with a running job's ending.

    A task's own code sends at once, as it may wait for what it sent. The hold closes when that
    code ends, so it gets what Celery then stores and sends on.
    """

    def __init__(self, task: Any = None, own_key: str | None = None, serializer: Any = None):
        self.writes = Writes()
        self.task = task
        self.own_key = own_key
        """The unique key of the task's id, under which it sends its retry."""
        self.serializer = serializer
        """The name of the one that wrote the task's message."""
        self.is_closed = False
        self.depth = 0

    def close(self) -> None:
        """Hold all further writes, unless the task's results go to another backend."""
        self.is_closed = self.task is not None

    def __enter__(self) -> "Hold":
        hold.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        """Whatever is sent later, as by middleware or a thread that lives on, must go at once."""
        self.task, self.own_key, self.is_closed = None, None, False


hold: ContextVar[Hold | None] = ContextVar("queuety_celery_hold", default=None)
_joining = ContextVar("queuety_celery_joining", default=False)
_thread = threading.local()


def held() -> Writes | None:
    """Return what waits for the running job's ending, if further writes should too."""
    found = hold.get()
    return found.writes if found and found.is_closed else None


def send(app: Queuety, job: NewJob) -> None:
    if (found := hold.get()) and (found.is_closed or job.unique_key == found.own_key):
        found.writes.jobs.append(job)
        return
    ambient, wishes = _ambient(app), app.settings.section("celery").transactional
    if ambient and (wishes or _joining.get() or _holds_the_lock(app, ambient)):
        app.transact_or_defer(lambda tx: writes.insert_all(tx.insert, [job]))
        _uncommitted().add(job.unique_key)
        ambient.on_commit(lambda *_: _uncommitted().discard(job.unique_key))
    elif (gathered := _gathered()) is not None:
        gathered.jobs.append(job)
        count = len(gathered.jobs)
        if count >= _MOST_TOGETHER or count * len(job.payload) >= _MOST_BYTES_TOGETHER:
            _send_all(gathered)
    else:
        try:
            _insert(app, [job])
        except CommitUnknown as error:
            # Celery would send it again after a connection error, and it might run twice.
            raise OperationalError(str(error)) from error


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Let what this thread sends in the block share commits. All is stored when the block ends."""
    outer = _gathered()
    _thread.gathered = gathered = Writes() if outer is None else outer
    try:
        yield
    finally:
        _thread.gathered = outer
        if outer is None:
            _send_all(gathered)


def note_chord_size(app: Queuety, group_id: str, size: int | None) -> None:
    """It must be stored before the last member, or with it."""
    gathered = None if held() else _gathered()
    with contextlib.nullcontext(gathered) if gathered else writing(app) as waiting:
        waiting.sizes.append((group_id, size))


def send_held(unique_keys: set[str]) -> None:
    """Send those of the tasks that wait for this job's ending, since the job waits for them."""
    if found := hold.get():
        keys, jobs = unique_keys - {found.own_key}, found.writes.jobs
        found.writes.jobs = [job for job in jobs if job.unique_key not in keys]
        _send_all(Writes(jobs=[job for job in jobs if job.unique_key in keys]))


def _send_all(waiting: Writes) -> None:
    taken = Writes(sizes=waiting.sizes, jobs=waiting.jobs)
    waiting.sizes, waiting.jobs = [], []
    try:
        if taken.sizes:
            at_once(ambient_app(), lambda tx: writes.store(tx, [taken]))
        elif taken.jobs:
            _insert(ambient_app(), taken.jobs)
    except DatabaseUnavailable as error:
        raise OperationalError(str(error)) from error


def _insert(app: Queuety, jobs: list[NewJob]) -> None:
    writes.insert_all(functools.partial(app.insert, detached=True), jobs)


def _gathered() -> Writes | None:
    return vars(_thread).get("gathered")


@contextlib.contextmanager
def writing(app: Queuety) -> Iterator[Writes]:
    """Yield where to put changes, which commit after the block or else with the job's ending."""
    if (waiting := held()) is not None:
        yield waiting
    else:
        yield (own := Writes())
        at_once(app, lambda tx: writes.store(tx, [own]))


def at_once(app: Queuety, work: Callable[[Transaction], T]) -> T:
    ambient = _ambient(app)
    return app.transact(work, detached=not (ambient and _holds_the_lock(app, ambient)))


def is_uncommitted(app: Queuety, unique_key: str) -> bool:
    """Whether a task was sent in a transaction that this thread is still inside."""
    return unique_key in _uncommitted() and _ambient(app) is not None


def commit_with_django(task_class: Any) -> None:
    """Have `delay_on_commit` join Django's transaction, so that no crash can fall in between."""

    def adapt(name: str, at_once: str) -> None:
        celerys = getattr(task_class, name)

        @functools.wraps(celerys)
        def on_commit(self: Any, /, *args: Any, **kwargs: Any) -> None:
            if not _can_join(self.app):
                celerys(self, *args, **kwargs)
                return
            token = _joining.set(True)
            try:
                getattr(self, at_once)(*args, **kwargs)
            finally:
                _joining.reset(token)

        setattr(task_class, name, on_commit)

    adapt("delay_on_commit", "delay")
    adapt("apply_async_on_commit", "apply_async")


def _can_join(celery: Any) -> bool:
    is_sent = is_our_broker(celery) and not celery.conf.task_always_eager and held() is None
    return is_sent and _ambient(ambient_app()) is not None


def _holds_the_lock(app: Queuety, ambient: AmbientTransaction) -> bool:
    """On a SQLite file that Django shares, a write outside its transaction would wait for it."""
    return ambient.connection is not None and app.driver.single_writer


def _ambient(app: Queuety) -> AmbientTransaction | None:
    find = app.part(_finder)
    if (found := find() if find else None) is None:
        _uncommitted().clear()  # What is left there was rolled back.
    return found


def _finder(app: Queuety) -> Callable[[], AmbientTransaction | None] | None:
    return app.plugins.hook.queuety_ambient_transaction(app=app)  # type: ignore[no-any-return]


def _uncommitted() -> set[str | None]:
    keys: set[str | None] = vars(_thread).setdefault("keys", set())
    return keys
