"""Records which jobs and timers need which plugins. Schema 1 had no such record."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial

from queuety_core import Cell, NewJob, Query, Store, cell_needing

UNDO = "queuety:undo"

_FLOW_ID = re.compile("[0-9a-f]{16}")


def with_needs(name: str, meta_text: str | None, options_json: str | None) -> str | None:
    """Return the options of a job, with the plugins that its name and `meta` show it to need."""
    plugins = ["durable"] if name == UNDO else []
    if meta_text and ('"flow_part"' in meta_text or '"durable:parent"' in meta_text):
        meta = json.loads(meta_text)
        if "flow_part" in meta and _FLOW_ID.fullmatch(str(meta.get("flow"))):
            plugins.append("flows")
        if "durable:parent" in meta:
            plugins.append("durable")
    return needing(options_json, *plugins) if plugins else options_json


def needing(options_json: str | None, *plugins: str) -> str | None:
    return NewJob("", "", options_json=options_json).needing(*plugins).options_json


def record(store: Store, job_ids: Iterable[int], plugin: str) -> None:
    if ids := sorted(set(job_ids)):
        rows = store.select(Query(ids=ids, order="id"), lock="wait", bodies=False)
        store.update(["options_json"], [(r.id, needing(r.options_json, plugin)) for r in rows])


def _timers(plugin: str, field: str, store: Store, cells: list[Cell]) -> None:
    values = [cell_needing(plugin, **{field: json.loads(cell.value or "null")}) for cell in cells]
    store.write_cells([cell._replace(value=it) for cell, it in zip(cells, values, strict=True)])


CONVERSIONS: list[tuple[str, Callable[[Store, list[Cell]], None]]] = [
    ("expiry:job:", partial(_timers, "expiry", "jobs")),
    ("expiry:jobs:", partial(_timers, "expiry", "jobs")),
    ("durable:timeout:", partial(_timers, "durable", "child")),
]
