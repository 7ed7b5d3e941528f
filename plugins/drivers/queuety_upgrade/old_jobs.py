"""Reads the facts that schema 1 kept in a job's `meta`, its note and its payload's white space."""

import json
import os
import re
from typing import Any

from queuety_core import PARKED, JobRow, StoredValue
from queuety_upgrade.unique_keys import key_changes

MARK = "\t:"
"""Every payload that has a mark contains this. A tab within a JSON string is escaped."""

_GROUP, _OPTIONS = "queuety:group", "queuety:options"
_NOT_STORED = "Its result was not stored. "
_COST = re.compile(r"\. Its cost is (\d+)\.$")
_WAIT_KEY = re.compile(
    r"(?P<limit>queuety:gate:)|(?P<code>queuety:unknown:)|(?P<flow>flows:)"
    r"|(?P<unique>debounce:wait:)"
    r"|durable:of:[0-9]+:(?:(?P<signal>signal:)|(?P<child>ending:))"
)
_DEFERRALS = {
    'It is sleeping at "': "sleep",
    "Its payload does not fit, so it waits for newer code.": "code",
    "It needs a worker that ": "code",
}

_MARKS = {'"\t:': "unset", '"\t\t:': "positional"}
# A parser drops white space, so each mark is moved into its key first. The separator is random,
# so that no key of the user's can be taken for it.
_SEPARATOR = os.urandom(8).hex()

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def split_meta(text: str | None) -> tuple[str | None, str | None, str | None]:
    """Return the `meta`, `group` and `options_json` that were all in `meta`."""
    if not text or (_GROUP not in text and _OPTIONS not in text):
        return text, None, None
    values = json.loads(text)
    if _GROUP not in values and _OPTIONS not in values:
        return text, None, None
    group, options = values.pop(_GROUP, None), values.pop(_OPTIONS, None)
    return _compact(values) if values else None, group, _compact(options) if options else None


def split_payload(text: str) -> tuple[str, str | None]:
    """Return a payload and its marks. A tab before a colon meant unset, and two positional."""
    if MARK not in text:
        return text, None
    plain = suffixed = text
    for written, kind in _MARKS.items():
        plain = plain.replace(written, '":')
        suffixed = suffixed.replace(written, f'{_SEPARATOR}{kind}":')
    marks = _node_of(_parse_for_marks(suffixed))
    return plain, _compact(marks) if marks else None


def row_changes(row: JobRow) -> dict[str, Any]:
    """Return the other columns of schema 2 for an old row whose payload has been split."""
    meta, group, options = split_meta(row.meta)
    changes: dict[str, Any] = {"meta": meta, "group": group, "options_json": options}
    changes |= key_changes(row._replace(options_json=options))
    if row.name.endswith(":failed") and meta:
        changes["meta"] = _failed_hook_meta(meta)
    if row.holds and row.holds.startswith("{"):
        changes |= {"holds": json.dumps([*json.loads(row.holds)]), "reserved": True}
    if row.status == "done" and row.note and row.note.startswith(_NOT_STORED):
        result = StoredValue.unstored(row.note.removeprefix(_NOT_STORED))
        changes |= {"result": result.text, "result_marks": result.marks}
    if row.status in PARKED:
        changes["waits_for"] = _waits_for(row)
        if changes["waits_for"] == "limit" and (cost := _COST.search(row.note or "")):
            changes["cost"] = int(cost[1])
    return changes


def _failed_hook_meta(text: str) -> str:
    """The job that calls `failed()` carries the `meta` of the job that failed."""
    origin = json.loads(text)
    meta, group, _ = split_meta(origin["meta"])
    return json.dumps(origin | {"meta": meta, "group": group})


def _waits_for(row: JobRow) -> str | None:
    if row.wait_key:
        match = _WAIT_KEY.match(row.wait_key)
        return (match and match.lastgroup) or "other"
    for start, kind in _DEFERRALS.items():
        if row.note and row.note.startswith(start):
            return kind
    # A job may have deferred itself since it last failed, and only a deferral leaves a note.
    return "retry" if row.error_class and not row.note else None


def _object_node(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Stand in for a JSON object with its node of marks. Those within it have done so already."""
    node: dict[str, Any] = {}
    for suffixed, value in pairs:
        key, _, kind = suffixed.partition(_SEPARATOR)
        if kind:
            node.setdefault(kind, []).append(key)
        if inner := _node_of(value):
            node.setdefault("in", {})[key] = inner
    return node


def _node_of(parsed: Any) -> dict[str, Any] | None:
    if type(parsed) is list:
        inner = {str(n): node for n, item in enumerate(parsed) if (node := _node_of(item))}
        return {"in": inner} if inner else None
    return parsed if type(parsed) is dict else None


# Numbers stay text, since Python refuses to parse an integer of thousands of digits.
_parse_for_marks = json.JSONDecoder(object_pairs_hook=_object_node, parse_int=str).decode
