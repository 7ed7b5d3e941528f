"""Converts unique keys, which jobs of every name shared, and the cells of debounced keys.

Of a debounced key's two jobs, the newer held the key. In schema 2 the one in front holds it.
"""

import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

from queuety_core import LIVE, Cell, JobRow, NewJob, Query, Store, cell_needing, fingerprint

_FROM_PAYLOAD = re.compile("[0-9a-f]{64}")
"""The look of a key of `unique=True`. A user's own key may have it too, so no key depends on it."""

_OLD_STATE = "debounce:key:"


def key_changes(job: JobRow | NewJob) -> dict[str, Any]:
    """Return the `unique_key` and `options_json` of a job whose texts have been split."""
    key, options = job.unique_key, json.loads(job.options_json or "{}")
    if not key and "debounce" not in options:
        return {}
    unique: object = True if _FROM_PAYLOAD.fullmatch(key or "") else key
    if debounce := options.get("debounce"):
        options["debounce"] = debounce["seconds"]
        if "key" in debounce:  # A schedule's job has not been pushed, and has none.
            unique = {"key": _new_key(job, debounce["key"])}
    text = NewJob("", job.name).with_options({"unique": unique} | options).options_json
    return {"unique_key": key and _new_key(job, key), "options_json": text}


def _new_key(job: JobRow | NewJob, key: str) -> str:
    """Every key now has the job's name in it, and a fingerprint also tells which fields are unset.

    Only a key that the stored payload gives again is surely a fingerprint, and not a user's own.
    """
    marks = json.loads(job.payload_marks or "{}")
    marks.pop("positional", None)
    with contextlib.suppress(ValueError):  # Python may refuse to parse a huge integer.
        if marks and key == fingerprint(job.name, values := json.loads(job.payload)):
            key = fingerprint(job.name, values, marks)
    return f"{len(job.name)}:{job.name}:{key}"


def _debounced_keys(store: Store, cells: list[Cell]) -> None:
    for cell in cells:
        key, state = cell.key.removeprefix(_OLD_STATE), json.loads(cell.value or "{}")
        written = [Cell(cell.key, None)]
        for newest in _rows(store, state.get("newest")):
            value = json.dumps([newest.id, state["first_push"]])
            written.append(Cell(f"unique:newest:{_new_key(newest, key)}", value))
            if newest.status == "waiting" and newest.wait_key == f"debounce:wait:{key}":
                earlier = state.get("earlier") or 0
                behind = (newest.id, None, f"unique:behind:{earlier}")
                store.update(["unique_key", "wait_key"], [behind])
                written.append(Cell(f"unique:timer:{earlier}", cell_needing("unique"), store.now()))
        for row in _rows(store, state.get("earlier")):
            _give_key_back(store, row, _new_key(row, key), state.get("newest") or 0)
        store.write_cells(written)


def _give_key_back(store: Store, row: JobRow, key: str, last: int) -> None:
    if row.status in LIVE and not store.select(Query(statuses=LIVE, unique_key=key), bodies=False):
        options = NewJob("", row.name).with_options(
            row.options | {"unique": {"key": key, "last": last}}
        )
        store.update(["unique_key", "options_json"], [(row.id, key, options.options_json)])


def _rows(store: Store, job: int | None) -> list[JobRow]:
    return store.select(Query(ids=[job]), lock="wait") if job else []


CONVERSIONS: list[tuple[str, Callable[[Store, list[Cell]], None]]] = [
    (_OLD_STATE, _debounced_keys),
]
