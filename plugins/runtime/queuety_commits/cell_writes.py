"""The cells that running jobs write under their claims, such as their steps."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from queuety_commits.group_commit import GROUP_BYTES, GroupCommit
from queuety_core import Cell, Claim, Lock, NewJob, Query, Queuety


class _Write(NamedTuple):
    claim: Claim
    cells: Sequence[Cell]
    needs: Sequence[str]
    """The plugins to record on the job with these cells."""

    def options_after(self, options_json: str | None) -> str | None:
        """Return the job's new options, or None if they stay as they are."""
        return _needing(options_json, *self.needs) if self.needs else None


@functools.lru_cache(256)  # Most jobs have the same few texts.
def _needing(options_json: str | None, *plugins: str) -> str | None:
    new = NewJob("", "", options_json=options_json).needing(*plugins).options_json
    return None if new == options_json else new


def _size_of(write: _Write) -> int:
    return sum([len(cell.key) + len(cell.value or "") for cell in write.cells])


class CellWrites:
    """Writes the cells of one app's running jobs."""

    def __init__(self, app: Queuety) -> None:
        self._driver = app.driver
        self._group = GroupCommit[_Write, bool](self._write_together, _size_of)

    def write(self, claim: Claim, texts: Mapping[str, str], needs: Sequence[str]) -> bool:
        """Return False, having written nothing, if the claim is lost."""
        if not (cells := [Cell(key, text) for key, text in sorted(texts.items())]):
            return True
        driver, write = self._driver, _Write(claim, cells, needs)
        if _size_of(write) > GROUP_BYTES // 8 or not driver.shared:
            return self._write_alone(write)
        if driver.single_writer:
            driver.check_own_lock(0)  # Only this thread knows which transactions it is inside.
        return self._group.run(write, self._write_alone)

    def _write_alone(self, write: _Write) -> bool:
        return bool(self._by_short_cut([write]) or self._in_transaction([write], "wait"))

    def _write_together(self, writes: list[_Write]) -> list[bool | None]:
        """A job whose row is locked is left to wait alone, as is a second write of one job."""
        by_job = {write.claim.id: write for write in writes}
        distinct = [*by_job.values()]
        if (written := self._by_short_cut(distinct)) is None:
            written = self._in_transaction(distinct, "skip")
        return [(it.claim.id in written and by_job[it.claim.id] is it) or None for it in writes]

    def _by_short_cut(self, writes: Sequence[_Write]) -> Collection[int] | None:
        return self._driver.write_cells_if_claimed(
            [(it.claim, it.cells, it.options_after(it.claim.options_json)) for it in writes]
        )

    def _in_transaction(self, writes: Sequence[_Write], lock: Lock) -> Collection[int]:
        by_claim = {write.claim[:2]: write for write in writes}
        query = Query(ids=[write.claim.id for write in writes], order="id")
        with self._driver.transaction() as store:
            held = [
                (row, write)
                for row in store.select(query, lock=lock, bodies=False)
                if row.status == "processing" and (write := by_claim.get((row.id, row.token or 0)))
            ]
            changed = [(row.id, write.options_after(row.options_json)) for row, write in held]
            if changed := [pair for pair in changed if pair[1]]:
                store.update(["options_json"], changed)
            cells = {cell.key: cell for _, write in held for cell in write.cells}
            store.write_cells([cells[key] for key in sorted(cells)])
        return {row.id for row, _ in held}
