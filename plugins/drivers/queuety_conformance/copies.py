"""`last_id`, `begin_copy`, `insert_copies`, `finish_copy` and `mark_moved`."""

from collections.abc import Sequence
from typing import Any

import pytest

from queuety_conformance.tools import (
    AWKWARD,
    FULL,
    MOMENT,
    TOKEN,
    Checks,
    add,
    claim,
    ids,
    matching,
    new,
)
from queuety_core import (
    ENDED,
    LIVE,
    AttemptRow,
    Cell,
    Driver,
    JobRow,
    Query,
    QueueMoved,
    UnfinishedCopy,
)


def _row(id: int, **columns: Any) -> JobRow:
    plain = JobRow(
        id, "job", "default", "{}", None, 0, 1.5, "ready", 1.5, None, None, False, None, None
    )
    return plain._replace(**columns)


def _copy(
    driver: Driver, rows: Sequence[JobRow], attempts: Sequence[AttemptRow] = (), last_id: int = 0
) -> None:
    driver.begin_copy()
    if rows:
        driver.insert_copies(rows, attempts)
    driver.finish_copy(max([last_id, *ids(rows)]))


class CopyChecks(Checks):
    def test_the_last_id_counts_deleted_jobs(self, driver: Driver) -> None:
        assert driver.last_id() == 0
        jobs = driver.insert([new(), new()])
        driver.delete(jobs)
        assert jobs[-1] <= driver.last_id() < add(driver)

    def test_a_copied_job_keeps_every_column_and_its_history(self, driver: Driver) -> None:
        full = JobRow(2**40, **FULL)
        history = [
            AttemptRow(full.id, number, AWKWARD, MOMENT, MOMENT + 1, "error", "E", AWKWARD, None)
            for number in (1, 2, 1)
        ]
        _copy(driver, [_row(3), full], history)
        assert driver.select(Query(order="id")) == [_row(3), full]
        assert driver.history([3, full.id]) == history

    @pytest.mark.parametrize("rows", [[], [_row(5)]], ids=["no jobs", "one job"])
    def test_no_id_of_the_source_is_given_out(self, driver: Driver, rows: list[JobRow]) -> None:
        _copy(driver, rows, last_id=2**40)
        assert driver.last_id() >= 2**40
        assert add(driver) > 2**40

    def test_a_copy_does_not_turn_the_ids_back(self, driver: Driver) -> None:
        used = driver.insert([new()] * 3)
        driver.delete(used)
        _copy(driver, [_row(1)])
        assert add(driver) > used[-1]

    def test_copied_jobs_are_counted_in_every_status(self, driver: Driver) -> None:
        rows = [_row(n, status=status, finished_at=MOMENT) for n, status in enumerate(ENDED, 1)]
        live = {"lease_until": MOMENT, "wait_key": "key"}
        rows += [_row(n, status=status, **live) for n, status in enumerate(LIVE, 10)]
        _copy(driver, rows)
        counts = driver.count(Query(), ["queue", "status"])
        assert counts == {("default", row.status): 1 for row in rows}
        assert matching(driver, statuses=ENDED, ended_by=MOMENT) == [1, 2, 3, 4]

    def test_copied_jobs_are_claimed_woken_and_rescued(self, driver: Driver) -> None:
        rows = [
            _row(2),
            _row(4, priority=1),
            _row(6, status="delayed"),
            _row(8, status="waiting", wait_key="key"),
            _row(9, status="processing", token=TOKEN, worker="gone", lease_until=2.5),
        ]
        _copy(driver, rows)
        assert matching(driver, statuses=["processing"], lease_by=driver.now()) == [9]
        assert ids(claim(driver, 9)) == [4, 2]
        assert (driver.next_due() or 0) < 0
        assert driver.wake(Query(statuses=["delayed"], available_by=driver.now())) == 1
        assert driver.wake(Query(statuses=["waiting"], wait_keys=["key"])) == 1
        assert ids(claim(driver, 9)) == [6, 8]

    def test_only_a_live_copied_job_holds_its_unique_key(self, driver: Driver) -> None:
        ended = {"status": "done", "finished_at": MOMENT}
        a, b = {"unique_key": "a"}, {"unique_key": "b"}
        _copy(driver, [_row(1, **a), _row(2, **a, **ended), _row(3, **b, **ended)])
        assert add(driver, unique_key="a") == 1
        assert add(driver, unique_key="b") > 3

    def test_copied_jobs_keep_their_groups(self, driver: Driver) -> None:
        _copy(driver, [_row(n, group=g) for n, g in enumerate("aab", 1)])
        assert ids(driver.select(Query(group="a", order="id"))) == [1, 2]
        assert sorted(ids(claim(driver, 2))) == [1, 3]

    def test_an_unfinished_copy_is_refused_until_it_is_made_again(self, driver: Driver) -> None:
        driver.begin_copy()
        driver.insert_copies([_row(1, unique_key="a")], [])
        driver.write_cells([Cell("key", "1")])
        if driver.shared:
            driver.close()
            for use in (add, claim, matching, type(driver).migrate):
                with pytest.raises(UnfinishedCopy):
                    use(driver)
        driver.begin_copy()
        assert matching(driver) == [1]
        driver.delete([1])
        driver.insert_copies([_row(1, unique_key="a", name="again")], [])
        driver.finish_copy(1)
        driver.close()
        assert [each.name for each in claim(driver, 9)] == ["again"]
        assert driver.scan_cells("key", limit=9) == [Cell("key", "1")]

    def test_a_queue_that_has_moved_says_where_until_that_is_undone(self, driver: Driver) -> None:
        if type(driver).mark_moved is Driver.mark_moved:
            return  # It is optional.
        job = add(driver)
        driver.mark_moved("other://host/é")
        assert driver.last_id() >= job

        def in_a_transaction(driver: Driver) -> None:
            with driver.transaction() as store:
                store.insert([new(), new()])

        def write(driver: Driver) -> None:
            driver.write_cells([Cell("key", "1")])

        for use in (add, claim, matching, in_a_transaction, write, type(driver).migrate):
            with pytest.raises(QueueMoved, match="other://host/é"):
                use(driver)
        with pytest.raises(QueueMoved):
            driver.mark_moved("third://host")
        for _ in range(2):
            driver.mark_moved(None)
        assert driver.scan_cells("", limit=9) == []
        assert ids(claim(driver, 9)) == [job]
