"""The methods that a driver may override to save round trips."""

from typing import Any

from queuety_conformance.tools import (
    AWKWARD,
    TOKEN,
    Checks,
    add,
    change,
    claim,
    ids,
    new,
    repeated,
    row,
    together,
)
from queuety_core import Cell, Driver, Query


class RoundTripChecks(Checks):
    def test_a_select_stops_for_most_bytes_only_once_it_has_them(self, driver: Driver) -> None:
        jobs = driver.insert([new(meta=f'{{"a":"{"x" * 992}"}}')] * 5)
        with driver.transaction() as store:
            query = Query(order="id", limit=4, most_bytes=2500)
            found = [job.id for job in store.select(query, lock="skip", bodies=False)]
        assert found in (jobs[:3], jobs[:4])

    def test_cells_are_written_only_under_a_live_claim(self, driver: Driver) -> None:
        driver.insert([new()] * 4)
        live, other, stale, ended = claim(driver, 4)
        change(driver, ended.id, status="done")
        stale = stale._replace(token=TOKEN - 1)
        expected: dict[str, Cell] = {}
        groups = [[live], [stale], [ended], [live, other, stale, ended]]
        for number, claims in enumerate(groups):
            cells = {it.id: Cell(f"{AWKWARD}{it.id}", str(number)) for it in claims}
            written = driver.write_cells_if_claimed([(it, [cells[it.id]], None) for it in claims])
            assert {*(written or ())} <= {live.id, other.id}
            expected |= {cells[job].key: cells[job] for job in written or ()}
            assert {cell.key: cell for cell in driver.scan_cells(AWKWARD, limit=9)} == expected

    def test_options_that_changed_since_a_claim_are_not_replaced(self, driver: Driver) -> None:
        driver.insert([new()] * 2)
        same, changed = claims = claim(driver, 2)
        change(driver, changed.id, options_json='{"a":1}')
        writes = [(it, [Cell(str(it.id), "1")], '{"b":2}') for it in claims]
        written = [*(driver.write_cells_if_claimed(writes) or ())]
        assert written in ([], [same.id])
        assert row(driver, same.id).options_json == ('{"b":2}' if written else None)
        assert row(driver, changed.id).options_json == '{"a":1}'
        assert driver.read_cells([str(changed.id)]) == []

    def test_a_transaction_that_opens_with_locks_excludes_others(self, driver: Driver) -> None:
        live, stale = add(driver), add(driver)
        claim(driver, 2)

        holds = [(live, TOKEN, '["lock"]', True), (stale, TOKEN - 1, "[]", True)]

        def increment() -> None:
            with driver.transaction_locking(holds, [AWKWARD, "absent"]) as opened:
                assert list(opened.claimed) == [live]
                total = sum(int(cell.value or 0) for cell in opened.cells)
                opened.store.write_cells([Cell(AWKWARD, str(total + 1)), Cell("absent", None)])

        together(lambda _: [repeated(increment) for _ in range(5)])
        assert driver.scan_cells("", limit=9) == [Cell(AWKWARD, "20")]
        found = [(each.holds, each.reserved) for each in (row(driver, live), row(driver, stale))]
        assert found == [('["lock"]', True), (None, False)]

    def test_a_text_search_misses_no_job_and_keeps_to_its_query(self, driver: Driver) -> None:
        texts = ['{"a":"5%_"}', '{"a":"50x"}', '{"a":"é\\\\"}', '{"a":"5%_"}']
        jobs = driver.insert([new(text) for text in texts])
        marked = add(driver, meta=texts[0])
        change(driver, jobs[3], status="done")

        def check(expected: list[int], column: Any, *texts: str, **conditions: Any) -> None:
            query = Query(after=0, before=marked + 1, order="newest", **conditions)
            found = driver.ids_containing(query, column, texts)
            assert [job for job in found if job in expected] == expected
            assert found == [job for job in ids(driver.select(query)) if job in found]

        check([jobs[3], jobs[2], jobs[0]], "payload", "5%_", "é\\")
        check([jobs[0]], "payload", "5%_", statuses=["ready"])
        check([], "payload", "5%_", statuses=[])
        check([marked], "meta", "5%_")
        first = Query(after=0, before=marked, order="newest", limit=1)
        assert driver.ids_containing(first, "payload", ["5%_"]) == [jobs[3]]
