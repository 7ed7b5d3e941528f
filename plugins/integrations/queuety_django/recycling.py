"""Looks after Django's database connections around each job, as Django does around a request."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from asgiref.sync import AsyncToSync, SyncToAsync, ThreadSensitiveContext
from django.db import connections

from queuety_django.project import is_testing

log = logging.getLogger("queuety")

_callers: ContextVar[list[Any]] = ContextVar("queuety_callers_connections")
"""With `process_next`, the caller may be in transactions, which are not ours to end."""


@contextlib.contextmanager
def recycled_connections() -> Iterator[None]:
    """Close broken and expired connections before and after a job's code.

    An async job reaches the ORM through `sync_to_async`, which would run all jobs' queries on one
    thread that nobody looks after. So each job gets its own thread for them, as under ASGI.
    """
    # Each job has a context of its own, so these need no resetting.
    SyncToAsync.thread_sensitive_context.set(context := ThreadSensitiveContext())  # type: ignore[no-untyped-call, unused-ignore]
    if is_testing():
        with _thread_with_our_connections(context):
            yield
        return
    _callers.set([c for c in connections.all(initialized_only=True) if c.in_atomic_block])
    clean_up()
    try:
        yield
    finally:
        clean_up()
        if thread := SyncToAsync.context_to_thread_executor.pop(context, None):
            thread.submit(connections.close_all)
            thread.shutdown(wait=False)


def clean_up() -> None:
    """Recycle this thread's connections, if it is inside `recycled_connections`."""
    if (callers := _callers.get(None)) is None:
        return
    for connection in connections.all(initialized_only=True):
        if connection in callers:
            continue
        try:
            if connection.in_atomic_block:
                # The job left atomic() open, and Django would refuse every later query.
                del connections[connection.alias]
                connection.close()
            else:
                connection.queries_log.clear()
                connection.close_if_unusable_or_obsolete()
        except Exception as error:  # The job's outcome must not depend on this.
            log.warning('Django could not recycle its connection "%s": %s', connection.alias, error)


def check_health_before_reuse() -> None:
    """Otherwise a kept connection would cost a job an attempt after the database restarts."""
    for connection in connections.all(initialized_only=True):
        connection.close()
        if close_pool := getattr(connection, "close_pool", None):
            close_pool()  # A pool reads the setting only as it is made.
    for entry in connections.settings.values():
        entry["CONN_HEALTH_CHECKS"] = True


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
