"""The two formats of a worker's log: text and JSON lines."""

import dataclasses
import json
import logging
import sys
from datetime import UTC, datetime

from queuety_core import RunReport, one_line


class _TextFormatter(logging.Formatter):
    """Escapes control characters, and indents further lines, so that none can pass for a record."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        return "\n    ".join(map(one_line, super().format(record).split("\n")))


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


def log_to_stdout(log_format: str, level: int) -> None:
    """Set up logging for a worker's process, unless the application has done so."""
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_JsonFormatter() if log_format == "json" else _TextFormatter())
    logging.basicConfig(level=level, handlers=[handler])
