"""Runs the conversion as short transactions, each of which also records how far it came.

So each job and cell is converted exactly once, however many processes work or are killed.
"""

import json
import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from queuety_core import Cell, Query, Settings, Store, past_conflicts
from queuety_upgrade import UNFINISHED, needs, plugin_cells, unique_keys, workflow_data
from queuety_upgrade.job_pages import convert_jobs
from queuety_upgrade.masking import Secrets

log = logging.getLogger("queuety")

_CONVERSIONS = [
    *plugin_cells.CONVERSIONS,
    *workflow_data.CONVERSIONS,
    *unique_keys.CONVERSIONS,
    *needs.CONVERSIONS,
]

_BATCH_BYTES = 4 * 2**20
_BATCH_CELLS = 500
_PAGE_CELLS = 25
_QUIET_SECONDS = 2.0
_REPORT_SECONDS = 5.0


class Place(NamedTuple):
    """The value of the `UNFINISHED` cell."""

    last_job: int = 0
    jobs: int = 0
    conversion: int | None = None
    """Which conversion of cells is under way. They begin when the jobs are done."""
    last_key: str = ""
    cells: int = 0


def run_batches(
    transaction: Callable[[], AbstractContextManager[Store]],
    location: str,
    settings: Settings | None,
) -> None:
    progress, secrets = _Progress(location), Secrets(settings)

    def once() -> Place | None:
        with transaction() as store:
            if place := _batch(store, secrets):
                progress.report(store, place)
            return place

    while past_conflicts(once):
        pass
    progress.finish()


def _batch(store: Store, secrets: Secrets) -> Place | None:
    """Convert a little more, and return the new place, or None if all is done."""
    found = store.read_cells([UNFINISHED], lock=True)
    place = _advance(store, secrets, Place(**json.loads(found[0].value or "{}"))) if found else None
    store.write_cells([Cell(UNFINISHED, json.dumps(place._asdict()) if place else None)])
    return place


def _advance(store: Store, secrets: Secrets, place: Place) -> Place | None:
    conversions = [*_CONVERSIONS, *secrets.conversions]
    if place.conversion is None:
        last_job, number = convert_jobs(store, secrets, place.last_job, _BATCH_BYTES)
        if number:
            return place._replace(last_job=last_job, jobs=place.jobs + number)
    conversion, last_key = place.conversion or 0, place.last_key
    number = size = 0
    while conversion < len(conversions):
        if number >= _BATCH_CELLS or size >= _BATCH_BYTES:
            cells = place.cells + number
            return place._replace(conversion=conversion, last_key=last_key, cells=cells)
        prefix, convert = conversions[conversion]
        keys = [cell.key for cell in store.scan_cells(prefix, after=last_key, limit=_PAGE_CELLS)]
        if not keys:
            conversion, last_key = conversion + 1, ""
            continue
        page = sorted(store.read_cells(keys, lock=True))
        convert(store, page)
        last_key, number = keys[-1], number + len(keys)
        size += sum(len(cell.value or "") for cell in page)
    return None


class _Progress:
    """Says how a long upgrade is going. It warns, since only warnings are shown by default."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._started = time.monotonic()
        self._next_report = self._started + _QUIET_SECONDS
        self._has_reported = False

    def report(self, store: Store, place: Place) -> None:
        if time.monotonic() < self._next_report:
            return
        self._next_report, self._has_reported = time.monotonic() + _REPORT_SECONDS, True
        if place.conversion is None:
            (newest,) = store.select(Query(order="newest", limit=1), bodies=False)
            done = f"{place.jobs:,} jobs are converted, up to id {place.last_job} of {newest.id}"
        else:
            done = f"all jobs and {place.cells:,} other records are converted"
        log.warning("Upgrading %s: %s.", self._location, done)

    def finish(self) -> None:
        if self._has_reported:
            log.warning("Upgraded %s in %.0f s.", self._location, time.monotonic() - self._started)
