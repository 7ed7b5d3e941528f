"""Sends the records that a job logs to the job's stream."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from queuety_core import InvalidState, Run, current
from queuety_logs.settings import LogsSettings
from queuety_logs.stream import LOGS

RUNS_PER_JOB = 16
"""A job may run any number of times, so its whole log is capped at this many times a run's."""

_LONGEST_MESSAGE = 16_000
_BYTES_PER_LINE = 40
"""What a line takes beside its texts, for its time, attempt and punctuation."""
_MOST_JSON_BYTES_PER_CHARACTER = 6


class StoreLogs:
    """Stores what is logged during each run."""

    def __init__(self, settings: LogsSettings) -> None:
        self._level = logging.getLevelNamesMapping()[settings.level.upper()]
        self._max_bytes = settings.max_bytes

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        # Each run has a context of its own, so this need not be reset.
        _run_log.set(_RunLog(current(), self._level, self._max_bytes))
        with _handler.attached(self._level):
            return next(job)


class _RunLog:
    """Writes one run's lines, up to its cap."""

    def __init__(self, run: Run, level: int, max_bytes: int) -> None:
        self._run = run
        self._level = level
        self._max_bytes = self._room = max_bytes
        fitting = run.app.settings.max_payload_bytes // _MOST_JSON_BYTES_PER_CHARACTER // 2
        self._longest = min(_LONGEST_MESSAGE, max_bytes // 2, fitting)

    def wants(self, record: logging.LogRecord) -> bool:
        return record.levelno >= self._level and self._room >= 0

    def write(self, level: str, logger: str, message: str) -> None:
        line = [self._fitted(text) for text in (level, logger, self._run.filtered(message))]
        self._room -= _BYTES_PER_LINE + len("".join(line).encode())
        if self._room < 0:
            notice = f"This run passed [logs] max_bytes ({self._max_bytes:,}). No more is stored."
            line = ["warning", "queuety", notice]
        with contextlib.suppress(InvalidState):  # The job has ended, by calling `complete`.
            self._run.append(LOGS.name, line, cap=self._max_bytes * RUNS_PER_JOB)

    def _fitted(self, text: str) -> str:
        """Cut out the middle, as a traceback's end matters most, and escape lone surrogates."""
        if len(text) > self._longest:
            text = f"{text[: self._longest // 2]}\n[cut]\n{text[-self._longest // 2 :]}"
        return text.encode(errors="backslashreplace").decode()


_run_log: ContextVar[_RunLog] = ContextVar("queuety_run_log")


class _JobHandler(logging.Handler):
    """A handler on the root logger that gives each record to the run that logged it.

    It is attached only while jobs run. A handler that stayed would silently turn a later
    `logging.basicConfig` into nothing, in a program that calls `process_next`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._runs = 0
        self._attaching = threading.Lock()
        self._undo = contextlib.ExitStack()
        self._hear_unpropagated()

    @contextlib.contextmanager
    def attached(self, level: int) -> Iterator[None]:
        with self._attaching:
            self._runs += 1
            if self._runs == 1:
                self._attach(level)
        try:
            yield
        finally:
            with self._attaching:
                self._runs -= 1
                if not self._runs:
                    self._undo.close()

    def handle(self, record: logging.LogRecord) -> bool:
        # Without the usual lock, which a job that is stopped here could leave held.
        if (log := _run_log.get(None)) and log.wants(record):
            try:
                log.write(record.levelname.lower(), record.name, self.format(record))
            except Exception:
                self.handleError(record)
        return True

    def _hear_unpropagated(self) -> None:
        """Get the records that stop short of the root, too.

        A handler on each such logger would miss one that is set up while a job runs.
        """
        call_handlers = logging.Logger.callHandlers

        def with_ours(logger: logging.Logger, record: logging.LogRecord) -> None:
            call_handlers(logger, record)
            while logger.propagate and logger.parent:
                logger = logger.parent
            if logger.parent:
                self.handle(record)

        logging.Logger.callHandlers = with_ours  # type: ignore[assignment, method-assign]

    def _attach(self, level: int) -> None:
        root = logging.getLogger()
        if not root.handlers and logging.lastResort:
            self._add(root, logging.lastResort)  # Python uses it only where there is no handler.
        if level < root.level:
            # As under `work --quiet`. Let the records be made, but show no more than before.
            is_shown = _shown_at(root.level)
            for other in root.handlers:
                other.addFilter(is_shown)
                self._undo.callback(other.removeFilter, is_shown)
            self._undo.callback(root.setLevel, root.level)
            root.setLevel(level)
        self._add(root, self)

    def _add(self, root: logging.Logger, handler: logging.Handler) -> None:
        root.addHandler(handler)
        self._undo.callback(root.removeHandler, handler)


def _shown_at(root_level: int) -> Callable[[logging.LogRecord], bool]:
    """Return a filter that passes the records that would be made if the root had this level."""

    def is_shown(record: logging.LogRecord) -> bool:
        logger = logging.getLogger(record.name)
        while logger.parent and not logger.level:
            logger = logger.parent
        return logger.parent is not None or record.levelno >= root_level

    return is_shown


_handler = _JobHandler()
