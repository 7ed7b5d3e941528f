"""The optional methods that save round trips. Without one, the kernel's fallback is checked."""

from typing import Any, cast

import pytest

from queuety_core.model.rows import Cell, Query
from queuety_core.protocols import Driver, TextSearcher
from queuety_core.storage.database import Database
from queuety_core.storage.timers import Timers
from queuety_core.storage.unit_of_work import UnitOfWork
from queuety_core.testing.tools import (
    AWKWARD,
    TOKEN,
    Checks,
    add,
    change,
    claim,
    new,
    row,
    together,
)


def _database(driver: Driver) -> Database:
    return Database(lambda: driver, lambda *_: None, Timers(list))


class RoundTripChecks(Checks):
    def test_cells_are_written_only_under_a_live_claim(self, driver: Driver) -> None:
        job = add(driver)
        claim(driver)

        def write(token: int, value: str) -> bool:
            return _database(driver).write_cells_if_claimed(job, token, [Cell(AWKWARD, value)])

        assert [write(TOKEN, "1"), write(TOKEN, "2"), write(TOKEN - 1, "3")] == [True, True, False]
        change(driver, job, status="done")
        assert not write(TOKEN, "4")
        assert driver.read_cells([AWKWARD]) == [Cell(AWKWARD, "2")]

    def test_a_transaction_that_opens_with_locks_excludes_others(self, driver: Driver) -> None:
        live, stale = add(driver), add(driver)
        claim(driver, 2)

        def increment(unit: UnitOfWork, claimed: Any) -> None:
            assert list(claimed) == [live]
            unit.cells.write(AWKWARD, str(int(unit.cells.cell(AWKWARD).value or 0) + 1))

        holds = [(live, TOKEN, AWKWARD), (stale, TOKEN - 1, "[]")]
        database, keys = _database(driver), [AWKWARD, "absent"]
        together(lambda _: [database.transact_locking(holds, keys, increment) for _ in range(5)])
        assert driver.scan_cells("", limit=9) == [Cell(AWKWARD, "20")]
        assert (row(driver, live).holds, row(driver, stale).holds) == (AWKWARD, None)

    def test_a_text_search_takes_its_texts_literally(self, driver: Driver) -> None:
        if not hasattr(driver, "ids_containing"):
            pytest.skip("The driver leaves the search for text to the kernel.")
        texts = ['{"a":"5%_"}', '{"a":"50x"}', '{"a":"é\\\\"}', '{"a":"5%_"}']
        jobs = driver.insert([new()._replace(payload=text) for text in texts])
        marked = driver.insert([new()._replace(meta=texts[0])])
        change(driver, jobs[3], status="done")

        def found(column: Any, *texts: str, **conditions: Any) -> list[int]:
            query = Query(after=0, before=marked[0] + 1, order="newest", **conditions)
            return cast(TextSearcher, driver).ids_containing(query, column, texts)

        assert found("payload", "5%_", "é\\") == [jobs[3], jobs[2], jobs[0]]
        assert found("payload", "5%_", limit=1) == [jobs[3]]
        assert found("payload", "5%_", statuses=["ready"]) == [jobs[0]]
        assert found("payload", "5%_", statuses=[]) == []
        assert found("meta", "5%_") == marked
