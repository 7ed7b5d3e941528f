"""Reads a payload that holds models or marks, for which pydantic alone would lose something."""

import contextlib
from collections.abc import Callable
from typing import Any

import pydantic

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import PayloadError
from queuety_core.jobs.field_marks import MarkedFields, read_marked
from queuety_core.jobs.json_values import UNWRITABLE
from queuety_core.jobs.nested_records import NestedRecords, UnreadKey
from queuety_core.jobs.record_layouts import Layouts


class PayloadReader:
    """Restores unset fields, and refuses a stored key that no field takes any more."""

    def __init__(
        self,
        job_name: str,
        layouts: Layouts,
        load: Callable[..., dict[str, Any]],
        dump: Callable[..., bytes],
    ) -> None:
        self._job_name = job_name
        self._layouts = layouts
        self._load = load
        self._dump = dump
        self._reads_written_keys = layouts.reads_written_keys()

    def read(self, text: str) -> dict[str, Any]:
        """Read by alias, as version 0.1.0 does. If that fails or skips a key, read by name."""
        try:
            values = self._load(text)
        except pydantic.ValidationError:
            if (named := self._read_by_name(text)) is None:
                raise
            return named
        if self._is_whole(values, text):
            return values
        values, unread = self._restored(values, text, by_name=False)
        if unread and (named := self._read_by_name(text)) is not None:
            return named
        # Version 0.1.0 could write a field that held its default under a key that it never read.
        for key in unread:
            if not key.names_a_field:
                raise PayloadError(one_line(f'{self._job_name}: There is no field "{key.path}".'))
        return values

    def _is_whole(self, values: dict[str, Any], text: str) -> bool:
        """Whether writing the values gives the same text, which is quicker than comparing keys."""
        if self._reads_written_keys and "\t" not in text:
            with contextlib.suppress(*UNWRITABLE):
                again = self._dump(values, warnings=False, round_trip=True, by_alias=True)
                return again.decode() == text
        return False

    def _read_by_name(self, text: str) -> dict[str, Any] | None:
        """Return the values if reading without aliases takes every key, and otherwise None."""
        try:
            values = self._load(text, by_alias=False, by_name=True)
        except pydantic.ValidationError:
            return None
        values, unread = self._restored(values, text, by_name=True)
        return None if unread else values

    def _restored(
        self, values: dict[str, Any], text: str, by_name: bool
    ) -> tuple[dict[str, Any], list[UnreadKey]]:
        stored = read_marked(text)
        records = NestedRecords(self._layouts, values, stored, by_name)
        records.restore_unset()
        return MarkedFields(values, stored.marks), [*records.unread_keys()]
