"""Masks a worker's log records as they are made, so that no handler of any kind gets a secret."""

import contextlib
import logging
from typing import Any

from queuety_core import InvalidState, current
from queuety_masking.exceptions import masked_exception
from queuety_masking.known import without_any
from queuety_masking.masker import Masker

_ALREADY_MASKED = "queuety.jobs"
"""The logger of the worker's line for each run."""


class _MaskingFactory:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self.inner = logging.getLogRecordFactory()

    def __call__(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        record = self.inner(*args, **kwargs)
        if record.name != _ALREADY_MASKED:
            self._mask(record)
        return record

    def _outside_runs(self, text: str) -> str:
        return self._masker.text(without_any(text))

    def _mask(self, record: logging.LogRecord) -> None:
        try:
            clean = current().filtered
        except InvalidState:
            clean = self._outside_runs
        # A call to log never raises. A handler reports what cannot be formatted.
        with contextlib.suppress(Exception):
            if (masked := clean(message := record.getMessage())) != message:
                # Structured loggers pass a dict, and their formatters expect one.
                is_dict = isinstance(record.msg, dict)
                record.msg = self._masker.value(record.msg, clean) if is_dict else masked
                record.args = ()
        with contextlib.suppress(Exception):
            if record.exc_info and (error := record.exc_info[1]) is not None:
                shown = masked_exception(error, clean)
                record.exc_info = type(shown), shown, record.exc_info[2]


def start_masking(masker: Masker) -> None:
    logging.setLogRecordFactory(_MaskingFactory(masker))


def stop_masking() -> None:
    if isinstance(factory := logging.getLogRecordFactory(), _MaskingFactory):
        logging.setLogRecordFactory(factory.inner)
