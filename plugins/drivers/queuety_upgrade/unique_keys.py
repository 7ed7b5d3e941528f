"""Converts unique keys, which jobs of every name shared, and the cells of debounced keys.

Of a debounced key's two jobs, the newer held the key. In schema 2 the one in front holds it.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from queuety_core import LIVE, Cell, JobRow, NewJob, Query, Store

_FROM_PAYLOAD = re.compile("[0-9a-f]{64}")
"""The key of `unique=True`, which had the job's name in it already."""

_OLD_STATE = "debounce:key:"


def key_changes(name: str, key: str | None, options_json: str | None) -> dict[str, Any]:
    """Return a stored job's `unique_key` and `options_json`."""
    options = json.loads(options_json or "{}")
    if not key and "debounce" not in options:
        return {}
    unique: object = True if _FROM_PAYLOAD.fullmatch(key or "") else key
    if debounce := options.get("debounce"):
        options["debounce"] = debounce["seconds"]
        if "key" in debounce:  # A schedule's job has not been pushed, and has none.
            unique = {"key": _scoped(name, debounce["key"])}
    text = NewJob("", name).with_options({"unique": unique} | options).options_json
    return {"unique_key": key and _scoped(name, key), "options_json": text}


def _scoped(name: str, key: str) -> str:
    return key if _FROM_PAYLOAD.fullmatch(key) else f"{len(name)}:{name}:{key}"


def _debounced_keys(store: Store, cells: list[Cell]) -> None:
    for cell in cells:
        key, state = cell.key.removeprefix(_OLD_STATE), json.loads(cell.value or "{}")
        written = [Cell(cell.key, None)]
        for newest in _rows(store, state.get("newest")):
            value = json.dumps([newest.id, state["first_push"]])
            written.append(Cell(f"unique:newest:{_scoped(newest.name, key)}", value))
            if newest.status == "waiting" and newest.wait_key == f"debounce:wait:{key}":
                earlier = state.get("earlier") or 0
                behind = (newest.id, None, f"unique:behind:{earlier}")
                store.update(["unique_key", "wait_key"], [behind])
                written.append(Cell(f"unique:timer:{earlier}", str(earlier), store.now()))
        for row in _rows(store, state.get("earlier")):
            _give_key_back(store, row, _scoped(row.name, key), state.get("newest") or 0)
        store.write_cells(written)


def _give_key_back(store: Store, row: JobRow, key: str, last: int) -> None:
    if row.status in LIVE and not store.select(Query(statuses=LIVE, unique_key=key), bodies=False):
        options = NewJob("", row.name).with_options(
            row.options | {"unique": {"key": key, "last": last}}
        )
        store.update(["unique_key", "options_json"], [(row.id, key, options.options_json)])


def _rows(store: Store, job: int | None) -> list[JobRow]:
    return store.select(Query(ids=[job]), lock="wait", bodies=False) if job else []


CONVERSIONS: list[tuple[str, Callable[[Store, list[Cell]], None]]] = [
    (_OLD_STATE, _debounced_keys),
]
