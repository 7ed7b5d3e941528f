"""Masks the errors, notes, log lines and limits' keys that schema 1 stored as they were made."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from queuety_core import AttemptRow, Cell, JobRow, Query, Settings, Store
from queuety_masking import masker_for

_LIMIT, _LAPSES, _CIRCUIT = "queuety:gate:", "queuety:lapses:", "throttles_exceptions:"
_DIGEST = re.compile(r"#[0-9a-f]{32}")
_LOG_CHUNK = re.compile(r"[a-z:_]+:(?P<job>[0-9]{19}):logs:[0-9]+")
_ENDING = re.compile(r"(?P<job>durable:of:[0-9]+):ending:(?P<name>.*)", re.DOTALL)
_TEXTS = ("error", "note", "progress_message")
_WITNESSES = 20

Cleaner = Callable[[str], str]


def limit_keys(row: JobRow) -> dict[str, Any]:
    """Return the columns that name limits' cells, with the digests that those have as keys."""
    holds = row.holds and json.dumps([*map(_limit_key, json.loads(row.holds))])
    return {"holds": holds, "wait_key": row.wait_key and _limit_key(row.wait_key)}


class Secrets:
    """Converts by an app's masking settings."""

    def __init__(self, settings: Settings | None) -> None:
        self._masker = masker_for(settings)
        self.conversions: list[tuple[str, Callable[[Store, list[Cell]], None]]] = [
            (_LIMIT, self._limits),
            (_LAPSES, _lapses),
            (_CIRCUIT, self._circuits),
            ("queuety:entries:", self._logs),
            ("durable:of:", self._endings),
        ]

    def mask_jobs(self, store: Store, rows: Sequence[JobRow]) -> dict[int, dict[str, Any]]:
        """Rewrite the jobs' histories, and return their masked columns. `rows` lack payloads."""
        history = store.history([row.id for row in rows])
        ids = {attempt.job_id for attempt in history}
        ids |= {row.id for row in rows if _is_hook(row) or any(getattr(row, c) for c in _TEXTS)}
        changes: dict[int, dict[str, Any]] = {}
        for row in store.select(Query(ids=sorted(ids))) if ids else ():
            clean = self._masker.for_job(row)
            _mask_history(store, [each for each in history if each.job_id == row.id], clean)
            changes[row.id] = {c: clean(text) for c in _TEXTS if (text := getattr(row, c))}
            if _is_hook(row):
                origin = json.loads(row.meta or "{}")
                origin["error"] = [*map(clean, origin["error"])]
                changes[row.id]["meta"] = json.dumps(origin)
        return changes

    def _limits(self, store: Store, cells: list[Cell]) -> None:
        for cell in cells:
            if _is_converted(name := cell.key.removeprefix(_LIMIT)):
                continue
            key, limit = _limit_key(cell.key), json.loads(cell.value or "{}")
            holders = Query(ids=[*map(int, limit["holders"])][:_WITNESSES])
            waiters = Query(statuses=["waiting"], wait_keys=[key], limit=1)
            clean = self._cleaner(store, holders, waiters)
            limit |= {"label": clean(limit["label"]), "name": _shown(name, clean)}
            if limit.pop("waiting", False):  # Its jobs wait on its own key, and so form one line.
                limit["lines"] = [[0, 1, 0, key, "", 0]]
            store.write_cells([Cell(cell.key, None), Cell(key, json.dumps(limit), cell.expires_at)])

    def _circuits(self, store: Store, cells: list[Cell]) -> None:
        for cell in cells:
            if _is_converted(name := cell.key.removeprefix(_CIRCUIT)):
                continue
            circuit = json.loads(cell.value or "{}")
            # No circuit knows which job's exception it quotes.
            kind = (circuit["cause"] or "").partition(":")[0]
            clean = self._cleaner(store, Query(error_class=kind, order="newest", limit=_WITNESSES))
            circuit |= {"cause": circuit["cause"] and clean(circuit["cause"])}
            value = json.dumps(circuit | {"name": _shown(name, clean)})
            renamed = Cell(_CIRCUIT + _digest(name), value, cell.expires_at)
            store.write_cells([Cell(cell.key, None), renamed])

    def _logs(self, store: Store, cells: list[Cell]) -> None:
        for cell in cells:
            if key := _LOG_CHUNK.fullmatch(cell.key):
                clean = self._cleaner(store, Query(ids=[int(key["job"])]))
                entries = json.loads(cell.value or "[]")
                masked = [[*head, [*line[:2], *map(clean, line[2:])]] for *head, line in entries]
                if masked != entries:
                    store.write_cells([cell._replace(value=json.dumps(masked))])

    def _endings(self, store: Store, cells: list[Cell]) -> None:
        """A parent keeps its child's error, to raise it on every run."""
        for cell in cells:
            key = _ENDING.fullmatch(cell.key)
            if key and (ending := json.loads(cell.value or "{}")).get("reason"):
                entries = store.read_cells([f"{key['job']}:child:{key['name']}"])
                ids = [id for entry in entries if (id := json.loads(entry.value or "{}")["job"])]
                ending["reason"] = self._cleaner(store, Query(ids=ids))(ending["reason"])
                store.write_cells([cell._replace(value=json.dumps(ending))])

    def _cleaner(self, store: Store, *queries: Query) -> Cleaner:
        rows = [row for query in queries if query.ids != [] for row in store.select(query)]
        cleaners = [self._masker.text, *map(self._masker.for_job, rows)]

        def clean(text: str) -> str:
            for each in reversed(cleaners):
                text = each(text)
            return text

        return clean


def _mask_history(store: Any, attempts: list[AttemptRow], clean: Cleaner) -> None:
    masked = [
        each._replace(
            message=each.message and clean(each.message),
            traceback=each.traceback and clean(each.traceback),
        )
        for each in attempts
    ]
    if masked != attempts:
        store.clear_history([attempts[0].job_id])
        store.update([], [], masked)


def _lapses(store: Store, cells: list[Cell]) -> None:
    for cell in cells:
        number, _, name = cell.key.removeprefix(_LAPSES).partition(":")
        if not _is_converted(name):
            renamed = cell._replace(key=f"{_LAPSES}{number}:{_digest(name)}")
            store.write_cells([Cell(cell.key, None), renamed])


def _is_hook(row: JobRow) -> bool:
    """The job that calls `failed()` carries the error in its `meta`."""
    return row.name.endswith(":failed") and bool(row.meta)


def _is_converted(name: str) -> bool:
    """The scan may come to a cell again under its new key."""
    return bool(_DIGEST.fullmatch(name))


def _limit_key(key: str) -> str:
    return _LIMIT + _digest(key.removeprefix(_LIMIT)) if key.startswith(_LIMIT) else key


def _digest(name: str) -> str:
    return f"#{hashlib.blake2b(name.encode(), digest_size=16).hexdigest()}"


def _shown(name: str, clean: Cleaner) -> str:
    return name if (masked := clean(name)) == name else f"{masked} #{os.urandom(3).hex()}"
