"""Converts the cells of limits, schedules, circuits and workers.

The first three had a second cell for what version 0.1.0 would not have kept, or could not read.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from queuety_core import Cell, NewJob, Store
from queuety_upgrade import WORKERS
from queuety_upgrade.old_jobs import split_meta, split_payload
from queuety_upgrade.unique_keys import key_changes

_LIMIT, _COSTS = "queuety:gate:", "queuety:costs:"
_HAS_COSTS = "0"
"""Among a limit's holders, this said that the limit had a cell of costs."""

_CIRCUIT, _CAUSE = "throttles_exceptions:", "throttles_cause:"

_PROGRESS, _STATE, _DEFINITION = "schedule:", "schedules:state:", "schedules:definition:"
_QUEUE = "schedules:queue:"
_PROGRESS_FIELDS = {"timetable", "handled_until", "last_job"}


def _limits(store: Store, cells: list[Cell]) -> None:
    costs, merged = _twins(store, cells, _LIMIT, _COSTS), []
    for cell, limit in _objects(cells):
        has_costs = limit["holders"].pop(_HAS_COSTS, None)
        merged.append(_holding(cell, limit | {"costs": costs.get(cell.key) if has_costs else None}))
    store.write_cells(merged)


def _circuits(store: Store, cells: list[Cell]) -> None:
    causes = _twins(store, cells, _CIRCUIT, _CAUSE)
    store.write_cells(
        [_holding(cell, old | {"cause": causes.get(cell.key)}) for cell, old in _objects(cells)]
    )


def _entries(store: Store, cells: list[Cell]) -> None:
    """An entry of the config file kept its progress apart from its state, and that one counted."""
    states = _twins(store, cells, _PROGRESS, _STATE)
    definitions = _twins(store, cells, _PROGRESS, _DEFINITION)
    changed = []
    for cell, progress in _objects(cells):
        if progress.keys() != _PROGRESS_FIELDS:
            continue  # An application may have used so plain a prefix.
        changed.append(Cell(cell.key, None))
        if cell.key in definitions:
            continue  # A stored schedule has taken over the name, and went by its state alone.
        state = states.get(cell.key, {})
        if state.get("last_job") != progress["last_job"]:
            state |= {"last_run": None, "last_state": None}
        key = _STATE + cell.key.removeprefix(_PROGRESS)
        changed.append(Cell(key, json.dumps(state | progress)))
    store.write_cells(changed)


def _definitions(store: Store, cells: list[Cell]) -> None:
    """One that cannot be read stays as it is, for the list of schedules to report."""
    changed, queues = [], set()
    for cell, definition in _objects(cells):
        try:
            changed.append(_holding(cell, definition | {"job": _job(definition["job"])}))
            queues.add(_QUEUE + definition["job"].get("queue", "default"))
        except (LookupError, TypeError, ValueError):
            continue
    store.write_cells(changed + [Cell(key, "true") for key in queues - {_QUEUE + "default"}])


def _job(old: dict[str, Any]) -> dict[str, Any]:
    """Spell the job as `set_schedule` does, so that repeating that call changes nothing."""
    payload, marks = split_payload(old["payload"])
    meta, group, options = split_meta(old.get("meta"))
    fields: dict[str, Any] = old | {
        "payload": payload,
        "payload_marks": marks,
        "meta": meta and json.dumps(json.loads(meta)),
        "group": group,
        "options_json": options,
    }
    fields |= key_changes(NewJob(**fields))
    return {name: value for name, value in fields.items() if value is not None}


def _workers(store: Store, cells: list[Cell]) -> None:
    """A worker that was killed leaves its cell, in which the first release gave no version."""
    store.write_cells([_holding(cell, {"version": "0.1.0"} | old) for cell, old in _objects(cells)])


def _remove(store: Store, cells: list[Cell]) -> None:
    store.write_cells([Cell(cell.key, None) for cell in cells])


def _twins(store: Store, cells: list[Cell], prefix: str, twin_prefix: str) -> dict[str, Any]:
    """Return the values under another prefix, each by the key of the cell that it belongs to."""
    owners = {twin_prefix + cell.key.removeprefix(prefix): cell.key for cell in cells}
    return {owners[twin.key]: _value_of(twin) for twin in store.read_cells([*owners])}


def _objects(cells: Iterable[Cell]) -> Iterator[tuple[Cell, dict[str, Any]]]:
    return ((cell, value) for cell in cells if isinstance(value := _value_of(cell), dict))


def _value_of(cell: Cell) -> Any:
    return json.loads(cell.value or "null")


def _holding(cell: Cell, value: Any) -> Cell:
    return cell._replace(value=json.dumps(value))


CONVERSIONS: list[tuple[str, Callable[[Store, list[Cell]], None]]] = [
    (_LIMIT, _limits),
    (_COSTS, _remove),
    (_CIRCUIT, _circuits),
    (_CAUSE, _remove),
    (_PROGRESS, _entries),
    (_DEFINITION, _definitions),
    (WORKERS, _workers),
    ("debounce:timer:", _remove),
]
