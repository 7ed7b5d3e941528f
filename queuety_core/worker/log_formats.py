"""The two formats of a worker's log: text and JSON lines."""

import dataclasses
import io
import json
import logging
import os
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TextIO

from queuety_core.model.records import RunReport


class _JsonFormatter(logging.Formatter):
    """Writes each record as one JSON object."""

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
