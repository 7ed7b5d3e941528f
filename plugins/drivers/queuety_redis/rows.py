"""Jobs and cells, from the script's form to the kernel's and back. `lua/jobs.lua` describes it."""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from queuety_core import Cell, Claim, JobRow

Fields: TypeAlias = dict[str, Any]
"""A job's columns by name. Any that is null or false may be absent."""

MAX_ID = 2**53 - 1
"""Lua's numbers are floats, which hold no larger whole number exactly."""

id_text = "{:016d}".format
"""Ids have one width, so that they sort as text."""

_ABSENT = (
    dict.fromkeys(JobRow._fields)
    | JobRow._field_defaults
    | {"payload": "", "unique_until_started": False}
)
_COLUMNS = operator.itemgetter(*JobRow._fields)
_new_claim = functools.partial(tuple.__new__, Claim)  # `_make` would cost a Python call apiece.
# Lua packs a float that is whole as an integer.
_FLOATS = (
    *("created_at", "available_at", "lease_until", "started_at", "finished_at"),
    *("unfit_since", "progress"),
)


def as_row(fields: Fields) -> JobRow:
    whole: Fields = _ABSENT | fields
    for name in _FLOATS:
        if type(whole[name]) is int:
            whole[name] = float(whole[name])
    if whole["token"] is not None:
        whole["token"] = int(whole["token"])
    return JobRow._make(_COLUMNS(whole))


def as_claims(
    ids: Iterable[str], payloads: Iterable[Any], rows: Iterable[Mapping[str, Any]], token: int
) -> list[Claim]:
    fields = [
        (
            int(job),
            token,
            row["name"],
            row["queue"],
            payload,
            row.get("meta"),
            row.get("attempts", 0),
            row.get("max_attempts"),
            row.get("begun", False),
            row.get("alone", False),
            row.get("unique_until_started", False),
            row.get("wait_key"),
            row["priority"],
            row.get("group"),
            row.get("options_json"),
            row.get("payload_marks"),
        )
        for job, payload, row in zip(ids, payloads, rows, strict=True)
    ]
    return [*map(_new_claim, fields)]


def as_cells(found: Iterable[Sequence[Any]]) -> list[Cell]:
    return [Cell(key, value, float(expiry) if expiry else None) for key, value, expiry in found]


def cells_to_send(cells: Iterable[Cell]) -> list[tuple[str, str | None, str | None]]:
    """Keep each key's last cell. An expiry goes as text, so that Redis gets every digit."""
    return [
        (key, value, None if expiry is None else repr(float(expiry)))
        for key, value, expiry in {cell.key: cell for cell in cells}.values()
    ]
