"""The worker's line per job, and the two formats of its log."""

import dataclasses
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TextIO

from queuety_core.base.arguments import one_line
from queuety_core.model.keys import is_failed_hook, is_limit_key
from queuety_core.model.outcomes import Outcome
from queuety_core.model.records import RunReport, State
from queuety_core.model.rows import Claim

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety

log = logging.getLogger("queuety.jobs")


class Reporter:
    """Tells the log and the plugins' observers about settled runs."""

    def __init__(self, app: "Queuety") -> None:
        self._observers = app.plugins.hook.queuety_run_observer(app=app)

    def report(self, runs: Sequence[tuple[Claim, Outcome]], states: dict[int, State]) -> None:
        everything = self._observers or log.isEnabledFor(logging.INFO)
        reports = [
            _report(claim, outcome, states[claim.id])
            for claim, outcome in runs
            if (everything or outcome.failure) and claim.id in states and _is_news(claim, outcome)
        ]
        for report in reports:
            _log(report)
        for observer in self._observers if reports else ():
            try:
                observer(reports)
            except BaseException:
                log.exception("A plugin's run observer raised.")


def _is_news(claim: Claim, outcome: Outcome) -> bool:
    """Leave out jobs that were handed back or parked unstarted, and calls of `failed()`."""
    if is_limit_key(outcome.wait_key):
        return False
    return bool(outcome.finished or outcome.failure) and not is_failed_hook(claim.name)


def _report(claim: Claim, outcome: Outcome, state: State) -> RunReport:
    failure = None if state is State.DONE else outcome.failure
    return RunReport(
        claim.id,
        claim.name,
        claim.queue,
        claim.attempts + 1,
        "done" if state is State.DONE else outcome.kind,
        state,
        outcome.finished - outcome.started if outcome.started and outcome.finished else 0.0,
        str(failure) if failure else outcome.note,
        failure.traceback if failure else None,
    )


def _log(run: RunReport) -> None:
    if run.outcome in ("error", "failed") and run.state is not State.CANCELLED:
        fate = "for good" if run.state is State.FAILED else "and will be tried again"
        mark, level, text = "✗", logging.WARNING, f"failed on attempt {run.attempt}, {fate}"
    elif run.state is State.DONE:
        mark, level, text = "✓", logging.INFO, f"done in {run.seconds * 1000:.1f} ms"
    else:
        level = logging.INFO if run.traceback is None else logging.WARNING
        mark, text = "✗" if run.state is State.FAILED else "·", run.state.value
    detail = f": {one_line(run.detail[:500])}" if run.detail else ""
    log.log(
        level, "%s %d %s %s%s", mark, run.id, one_line(run.name), text, detail, extra={"job": run}
    )


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if isinstance(job := getattr(record, "job", None), RunReport):
            line["job"] = dataclasses.asdict(job)
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


class StdoutHandler(logging.StreamHandler[TextIO]):
    """Goes silent once nothing reads the pipe, where each line would bring a traceback."""

    def __init__(self) -> None:
        super().__init__(sys.stdout)
        self.on_closed: Callable[[], None] = lambda: None

    def handleError(self, record: logging.LogRecord) -> None:
        if not isinstance(sys.exception(), BrokenPipeError):
            super().handleError(record)
            return
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), self.stream.fileno())
        self.on_closed()


def log_to_stdout(log_format: str, level: int) -> StdoutHandler:
    """Set up logging for a worker's process, unless the application has done so."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    handler = StdoutHandler()
    text = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")
    handler.setFormatter(_JsonFormatter() if log_format == "json" else text)
    logging.basicConfig(level=level, handlers=[handler])
    return handler
