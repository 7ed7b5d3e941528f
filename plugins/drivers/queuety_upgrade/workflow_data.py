"""Converts what flows and durable steps have stored."""

import json
import re
from collections.abc import Callable
from typing import Any

from queuety_core import PARKED, Cell, JobRow, Query, Store, StoredValue
from queuety_upgrade import missed_changes, needs
from queuety_upgrade.old_jobs import split_meta, split_payload

_PAGE = 500
_PAYLOAD_FIRST = '{"payload":'

_DURABLE_KEY = re.compile(r"durable:of:(?P<job>[0-9]+):(?P<kind>[a-z]+):(?P<name>.*)", re.DOTALL)
_FLOW_KEY = re.compile(r"flows:(?P<flow>[0-9a-f]{16}):(?P<kind>[a-z]+):(?P<number>[0-9]+)")


def job_changes(row: JobRow, store: Store) -> dict[str, Any]:
    """An undo job carries the payload and `meta` of the job whose steps it undoes."""
    if row.name != needs.UNDO:
        return {}
    text = store.select(Query(ids=[row.id]))[0].payload
    carried, marks = json.loads(text), None
    # Version 0.2.0 copied the payload as text, with its marks, to the front of the undo job's.
    if text.startswith(_PAYLOAD_FIRST):
        _, end = json.JSONDecoder().raw_decode(text, text.index("{", 1))
        _, marks = split_payload(text[len(_PAYLOAD_FIRST) : end])
    # Version 0.1.0 took the group and options of a job that 0.2.0 had pushed for its own `meta`.
    meta, _, _ = split_meta(json.dumps(carried["meta"]))
    carried |= {"meta": json.loads(meta or "{}"), "payload_marks": marks}
    return {"payload": json.dumps(carried), "payload_marks": None}


def _convert_durable_cells(store: Store, cells: list[Cell]) -> None:
    changed = []
    for cell in cells:
        if not (key := _DURABLE_KEY.fullmatch(cell.key)) or not cell.value:
            continue
        if key["kind"] in ("value", "signal", "result"):
            changed.append(cell._replace(value=StoredValue(cell.value).as_cell))
        elif key["kind"] == "child" and (flow := json.loads(cell.value)["flow"]):
            needs.record(store, [int(key["job"])], "flows")
            _restore_owner(store, flow, f"durable:of:{key['job']}:ending:{key['name']}")
    store.write_cells(changed)


def _restore_owner(store: Store, flow: str, ending_key: str) -> None:
    """Version 0.1.0 knew no child flows, and forgot the parent of any that it updated."""
    for cell in store.read_cells([f"flows:root:{int(flow, 16) ^ (2**64 - 1):016x}"]):
        root = json.loads(cell.value or "{}")
        if root.get("owner"):
            return
        store.write_cells([cell._replace(value=json.dumps(root | {"owner": ending_key}))])
        if root.get("state") and not store.read_cells([ending_key]):
            store.write_cells([Cell(ending_key, json.dumps({"state": root["state"]}))])
            store.wake(Query(statuses=PARKED, wait_keys=[ending_key]))


def _convert_flow_cells(store: Store, cells: list[Cell]) -> None:
    changed = []
    for cell in cells:
        if not (key := _FLOW_KEY.fullmatch(cell.key)) or not cell.value:
            continue
        if key["kind"] == "result":
            changed.append(cell._replace(value=StoredValue(cell.value).as_cell))
        elif key["kind"] == "unstored":
            # The result's key sorts first, so this conversion has passed it.
            result = StoredValue.unstored(json.loads(cell.value))
            changed += [Cell(_result_key(key), result.as_cell), Cell(cell.key, None)]
        elif key["kind"] in ("then", "catch", "always"):
            changed.append(cell._replace(value=_callback(cell.value)))
    store.write_cells(changed)


def _callback(text: str) -> str:
    job = json.loads(text)
    job["payload"], job["payload_marks"] = split_payload(job["payload"])
    job["meta"], job["group"], job["options_json"] = split_meta(job["meta"])
    options = needs.with_needs(job["name"], job["meta"], job["options_json"])
    job["options_json"] = needs.needing(options, "flows")
    return json.dumps(job)


def _check_parts(store: Store, cells: list[Cell]) -> None:
    parts = [c for c in cells if (key := _FLOW_KEY.fullmatch(c.key)) and key["kind"] == "part"]
    _keep_unstored_results(store, parts)
    missed_changes.note(store, parts)


def _check_headers(store: Store, cells: list[Cell]) -> None:
    ids = [int(cell.key.removeprefix(missed_changes.HEADERS)) for cell in cells]
    needs.record(store, ids, "durable")
    missed_changes.note(store, cells)
    for parent, cell in zip(ids, cells, strict=True):
        if json.loads(cell.value or "{}").get("has_children"):
            _store_missed_endings(store, f"durable:of:{parent}:")


def _store_missed_endings(store: Store, prefix: str) -> None:
    """A process without the durable plugin ended a child without telling its parent."""
    after = ""
    while cells := store.scan_cells(prefix + "child:", after=after, limit=_PAGE):
        after = cells[-1].key
        jobs = {c.key.removeprefix(prefix + "child:"): json.loads(c.value or "{}") for c in cells}
        told = {cell.key for cell in store.read_cells([f"{prefix}ending:{name}" for name in jobs])}
        for name, entry in jobs.items():
            if entry.get("job") and (key := f"{prefix}ending:{name}") not in told:
                row = next(iter(store.select(Query(ids=[entry["job"]]))), None)
                if row is None or row.state.ended:
                    store.write_cells(_ending_cells(key, f"{prefix}result:{name}", row))
                    store.wake(Query(statuses=PARKED, wait_keys=[key]))


def _ending_cells(key: str, result_key: str, row: JobRow | None) -> list[Cell]:
    def ending(state: str, reason: str | None) -> Cell:
        return Cell(key, json.dumps({"state": state, "reason": (reason or "")[:500]}))

    if row is None:
        return [ending("cancelled", "It was deleted.")]
    if row.status != "done":
        return [ending(row.status, row.error if row.status == "failed" else row.note)]
    result = StoredValue(row.result or "null", row.result_marks)
    if why := result.why_unstored:
        return [ending("unstored", why)]
    return [ending("done", None), Cell(result_key, result.as_cell)]


def _keep_unstored_results(store: Store, cells: list[Cell]) -> None:
    """Version 0.1.0 told a flow nothing of a result that it could not store. Only the job knows."""
    result_keys = {}
    for cell in cells:
        if key := _FLOW_KEY.fullmatch(cell.key):
            part = json.loads(cell.value or "{}")
            if part.get("job") and part.get("is_read") and part.get("state") == "done":
                result_keys[part["job"]] = _result_key(key)
    if not result_keys:
        return
    rows = store.select(Query(ids=list(result_keys)), bodies=False)
    # Of the results that were converted, only those that are unstored have marks.
    unstored = [(row.id, row.result_marks) for row in rows if row.result_marks]
    store.write_cells([Cell(result_keys[id], StoredValue("null", m).as_cell) for id, m in unstored])


def _result_key(key: re.Match[str]) -> str:
    return f"flows:{key['flow']}:result:{int(key['number'])}"


CONVERSIONS: list[tuple[str, Callable[[Store, list[Cell]], None]]] = [
    ("durable:of:", _convert_durable_cells),
    ("flows:", _convert_flow_cells),
    # Passes of their own, or the ones above would come to the cells that these write.
    ("flows:", _check_parts),
    (missed_changes.HEADERS, _check_headers),
]
