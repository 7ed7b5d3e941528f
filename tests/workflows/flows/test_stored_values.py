"""What a flow keeps is read back as it was, or the reader is told."""

import contextlib

import pytest

from queuety_core import DatabaseUnavailable, Queuety, job
from queuety_flows import Batch, Chain, flow_jobs
from queuety_memory import MemoryDriver
from support.flow_jobs import Read, drain, step, steps

RESULTS = {"object": object(), "large": "x" * 2**21, "none": None, "medium": "x" * 5000}


@job
def produce(kind: str):
    return RESULTS[kind]


@pytest.mark.parametrize("kind", ["object", "large"])
@pytest.mark.parametrize("meanwhile", [lambda app: None, lambda app: app.delete(1)])
def test_a_result_that_was_not_stored_fails_its_reader(memory, kind, meanwhile):
    Chain(produce.job(kind), Read()).dispatch()
    memory.process_next()
    meanwhile(memory)
    reader = memory.process_next()

    assert (reader.state, reader.attempts) == ("failed", 1)
    assert "job 1 (" in reader.error and "could not be stored" in reader.error


def test_a_job_that_returned_none_gives_none(memory):
    Batch([produce.job("none"), step("a")], then=Read()).dispatch()
    assert drain(memory)[-1] == [None, "A"]


def test_a_result_too_large_for_the_process_that_reads_it_is_given_all_the_same(sqlite_url):
    wide = Queuety(sqlite_url)
    with contextlib.closing(wide), Queuety(sqlite_url, settings={"max_payload_bytes": 2000}) as app:
        Chain(produce.job("medium"), Read()).dispatch()
        wide.process_next()
        assert drain(app) == [[RESULTS["medium"]]]


def test_results_gives_up_on_a_read_that_never_succeeds(memory, monkeypatch):
    Chain(step("a"), Read()).dispatch(max_attempts=1)
    memory.process_next()
    read = MemoryDriver.read_cells

    def read_cells(self, keys, **options):
        if any(":result:" in key for key in keys):
            raise DatabaseUnavailable("Too slow.")
        return read(self, keys, **options)

    monkeypatch.setattr(MemoryDriver, "read_cells", read_cells)
    assert "Too slow." in memory.process_next().error


def test_dispatch_finds_an_id_when_those_of_its_microsecond_are_taken(queuety, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 0)
    assert len({Chain(step("a")).dispatch() for _ in range(5)}) == 5


def test_no_statement_reads_more_results_than_fit_its_bytes(monkeypatch):
    sizes = []

    def counting(method):
        def counted(*arguments, **options):
            cells = method(*arguments, **options)
            sizes.append(sum(":result:" in cell.key for cell in cells))
            return cells

        return counted

    for name in ("read_cells", "scan_cells"):
        monkeypatch.setattr(MemoryDriver, name, counting(getattr(MemoryDriver, name)))
    with Queuety("memory://", settings={"max_payload_bytes": 32 * 2**20}) as app:
        id = Batch(steps("abcde"), then=Read()).dispatch()
        assert drain(app)[-1] == [*"ABCDE"]
        assert len(flow_jobs(app, id)) == 5
        app.delete_many(state="done")
        assert (app.scan("flows:"), max(sizes)) == ({}, 2)
