"""Names the job in the lines that it logs to a worker's console, where many jobs' lines mix."""

import copy
import json
import logging
import sys

from queuety_core import InvalidState, current, one_line


def name_jobs_on_console(*, is_json: bool) -> None:
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stdout:
            handler.setFormatter(_JobFormatter(handler.formatter or logging.Formatter(), is_json))


class _JobFormatter(logging.Formatter):
    """Adds the running job to what another formatter writes."""

    def __init__(self, inner: logging.Formatter, is_json: bool) -> None:
        super().__init__()
        self._inner = inner
        self._is_json = is_json

    def format(self, record: logging.LogRecord) -> str:
        try:
            run = current()
        except InvalidState:
            return self._inner.format(record)
        if self._is_json and (line := self._inner.format(record)).startswith("{"):
            job = {"job_id": run.id, "job_name": run.name, "attempt": run.attempt}
            return json.dumps(job | json.loads(line))
        named = copy.copy(record)  # Other handlers must see the record as it was logged.
        named.msg, named.args = f"[{one_line(run.name)} #{run.id}] {record.getMessage()}", None
        return self._inner.format(named)
