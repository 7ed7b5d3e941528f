"""Looks after Django's database connections around each job, as Django does around a request."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asgiref.sync import AsyncToSync, SyncToAsync, ThreadSensitiveContext
from django.db import connections

from queuety_django.project import is_testing


class RecycleConnections:
    """Middleware that closes broken and expired connections before and after a job.

    An async job reaches the ORM through `sync_to_async`, which would run all jobs' queries on one
    thread that nobody looks after. So each job gets its own thread for them, as under ASGI.
    """

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        # Each job has a context of its own, so these need no resetting.
        SyncToAsync.thread_sensitive_context.set(context := ThreadSensitiveContext())  # type: ignore[no-untyped-call, unused-ignore]
        if is_testing():
            with _thread_with_our_connections(context):
                return next(job)
        # With `process_next`, the caller may be in a transaction, which is not ours to end.
        callers = [c for c in connections.all(initialized_only=True) if not _recycle(c)]
        try:
            return next(job)
        finally:
            for connection in connections.all(initialized_only=True):
                if connection not in callers and not _recycle(connection):
                    # The job left atomic() open, and Django would refuse every later query.
                    connection.close()
                    del connections[connection.alias]
            if thread := SyncToAsync.context_to_thread_executor.pop(context, None):
                thread.submit(connections.close_all)
                thread.shutdown(wait=False)


def check_health_before_reuse() -> None:
    """Otherwise a kept connection would cost a job an attempt after the database restarts."""
    for connection in connections.all(initialized_only=True):
        connection.close()
    for entry in connections.settings.values():
        entry["CONN_HEALTH_CHECKS"] = True


def _recycle(connection: Any) -> bool:
    """Return False, and do nothing, if the connection is inside `atomic()`."""
    if connection.in_atomic_block:
        return False
    connection.queries_log.clear()
    connection.close_if_unusable_or_obsolete()
    return True


@contextlib.contextmanager
def _thread_with_our_connections(context: ThreadSensitiveContext) -> Iterator[None]:
    """Lend a test's connections to an async job, since only they can see the test's rows."""
    ours = list(connections.all())

    def adopt() -> None:
        for connection in ours:
            connections[connection.alias] = connection

    AsyncToSync.executors.current = None  # An async test's thread is busy with this very job.
    with contextlib.ExitStack() as stack:
        for connection in ours:
            connection.inc_thread_sharing()
            stack.callback(connection.dec_thread_sharing)
        thread = stack.enter_context(ThreadPoolExecutor(1, initializer=adopt))
        SyncToAsync.context_to_thread_executor[context] = thread
        yield
