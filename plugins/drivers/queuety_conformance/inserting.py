"""`insert` and `now`."""

import json

import pytest

from queuety_conformance.tools import (
    AWKWARD,
    FULL,
    MOMENT,
    Checks,
    add,
    change,
    matching,
    new,
    row,
)
from queuety_core import ENDED, LIVE, Driver, HolderId, JobRow, NewJob, Query, Store

_FULL = NewJob(
    payload=json.dumps({"z": AWKWARD, "a": "\0", "big": 2**70}, ensure_ascii=False),
    name=f"name {AWKWARD}",
    queue=f"queue {AWKWARD}",
    priority=-(2**31 - 1),
    max_attempts=2**31 - 1,
    meta='{"b":  1.10, "a": "\\ud800"}',
    status="waiting",
    at=MOMENT,
    wait_key=f"key {AWKWARD}",
    **{
        name: FULL[name] for name in ("note", "waits_for", "group", "options_json", "payload_marks")
    },
)


class InsertChecks(Checks):
    def test_the_clock_is_in_seconds_since_the_epoch_and_advances(self, driver: Driver) -> None:
        first = driver.now()
        assert 1e9 < first < 1e10
        self.eventually(lambda: driver.now() > first)

    def test_a_new_job_has_the_defaults_of_a_row(self, driver: Driver) -> None:
        before = driver.now()
        found = row(driver, add(driver))
        now = found.created_at
        assert before - 0.002 <= now <= driver.now() + 0.002
        given = {name: value for name, value in new()._asdict().items() if name in JobRow._fields}
        assert found == JobRow(found.id, created_at=now, available_at=now, **given)

    def test_every_field_is_stored_exactly_alone_or_in_a_batch(self, driver: Driver) -> None:
        unique = _FULL._replace(unique_key=AWKWARD, unique_until_started=True)
        alike = [_FULL, _FULL._replace(payload="[1,  2]", payload_marks=None)]
        mixed = [_FULL, _FULL._replace(name="123", queue="null", note="[]", priority=2**31 - 1)]
        sparse = [new(at=MOMENT), _FULL, new(at=MOMENT, payload_marks="{}")]
        for batch in ([_FULL], [unique], alike, mixed, sparse):
            for job, stored in zip(batch, driver.insert(batch), strict=True):
                expected, found = job._asdict(), row(driver, stored)
                del expected["delay"]
                expected["available_at"] = expected.pop("at")
                assert {name: getattr(found, name) for name in expected} == expected

    def test_a_delay_counts_from_the_databases_time(self, driver: Driver) -> None:
        later = new(status="delayed", delay=90.5)
        for batch in ([later], [later, later], [later, new()]):
            found = row(driver, driver.insert(batch)[0])
            assert found.status == "delayed"
            assert found.available_at == pytest.approx(found.created_at + 90.5, abs=0.002)

    def test_a_moment_in_the_past_is_kept(self, driver: Driver) -> None:
        for moment in (-1000.5, 0.0, 1000.5):
            assert row(driver, add(driver, status="delayed", at=moment)).available_at == moment

    def test_ids_rise_in_the_order_of_the_batch(self, driver: Driver) -> None:
        alike = [new(str(n)) for n in range(1200)]
        mixed = [
            new(str(n), priority=n % 3, unique_key=None if n % 50 else f"key {n}")
            for n in range(1200, 1500)
        ]
        stored = driver.insert(alike) + driver.insert(mixed)
        found = driver.select(Query(order="id"))
        assert [(r.id, r.payload) for r in found] == [(job, str(n)) for n, job in enumerate(stored)]

    def test_the_id_of_a_deleted_job_is_not_used_again(self, driver: Driver) -> None:
        first = add(driver)
        driver.delete([first])
        assert add(driver) > first > 0

    def test_a_payload_of_a_megabyte_comes_back_whole(self, driver: Driver) -> None:
        payload = json.dumps("é" * 2**19, ensure_ascii=False)
        is_whole = row(driver, add(driver, payload=payload)).payload == payload
        assert is_whole

    def test_a_live_job_holds_its_unique_key_across_queues_and_names(self, driver: Driver) -> None:
        holder = add(driver, unique_key="key")
        for status in LIVE:
            change(driver, holder, status=status)
            assert add(driver, unique_key="key", name="other", queue="other") == holder
        assert matching(driver) == [holder]
        assert add(driver, unique_key="KEY") != holder

    def test_the_id_of_a_holder_says_that_nothing_was_stored(self, driver: Driver) -> None:
        def marks(store: Store, *keys: str) -> list[bool]:
            return [
                type(job) is HolderId for job in store.insert([new(unique_key=k) for k in keys])
            ]

        assert marks(driver, "a") + marks(driver, "a") == [False, True]
        assert marks(driver, "b", "a") == [False, True]
        with driver.transaction() as store:
            assert marks(store, "a", "c") + marks(store, "c") == [True, False, True]

    def test_a_job_that_has_ended_holds_no_key(self, driver: Driver) -> None:
        for status in ENDED:
            change(driver, add(driver, unique_key="key"), status=status)
        assert len(matching(driver, unique_key="key")) == len(ENDED)

    def test_a_key_given_twice_in_a_batch_stores_the_first_job(self, driver: Driver) -> None:
        batch = [new("1", unique_key="key"), new("2"), new("3", unique_key="key")]
        first, second, third = driver.insert(batch)
        assert third == first < second
        assert [r.payload for r in driver.select(Query(order="id"))] == ["1", "2"]

    def test_empty_batches_are_accepted(self, driver: Driver) -> None:
        job = add(driver)
        assert driver.insert([]) == []
        assert driver.amend([], [], {"note": "changed"}) == {}
        assert driver.history([]) == []
        assert driver.read_cells([]) == []
        with driver.transaction() as store:
            assert store.insert([]) == []
            assert store.read_cells([], lock=True) == []
            store.update([], [])
            store.update(["note"], [])
            store.delete([])
            store.write_cells([])
        assert row(driver, job).note is None
