"""What only the in-memory driver has."""

import pytest

from queuety_core import InvalidArgument, NewJob, Query, Queuety
from queuety_memory import MemoryDriver
from support.databases import engine_for


def test_each_app_has_its_own_jobs():
    first, second = Queuety("memory://"), Queuety("memory://")
    first.push("job")
    assert (first.stats().pending, second.stats().pending) == (1, 0)


def test_all_of_its_times_come_from_the_given_clock():
    now = 1000.0
    driver = MemoryDriver(clock=lambda: now)
    driver.insert([NewJob("{}", "job", status="delayed", delay=60)])
    now += 45
    assert driver.next_due() == 15
    driver.wake(Query())
    driver.claim("default", 1, 1, "worker", 10)
    (row,) = driver.select(Query())
    assert (row.created_at, row.available_at, row.lease_until) == (1000, 1045, 1055)


def test_a_callers_connection_is_refused():
    with engine_for("sqlite://").begin() as connection, pytest.raises(InvalidArgument):
        Queuety("memory://").push("job", connection=connection)
