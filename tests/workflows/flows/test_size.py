"""A member costs the same in a flow of any size, and a job outside any flow costs nothing."""

import sys

import pytest

from queuety_core import Outcome, Queuety
from queuety_flows import Batch, Chain, Graph, cancel_flow, get_flow, retry_flow
from queuety_memory import MemoryDriver
from support.flow_jobs import Read, callbacks, drain, failing, step


@pytest.fixture
def traffic(monkeypatch):
    """The size of each read or write of cells on the in-memory driver."""
    sizes = []
    read, write = MemoryDriver.read_cells, MemoryDriver.write_cells

    def note(cells):
        sizes.append(sum(len(cell.key) + len(cell.value or "") for cell in cells))
        return cells

    monkeypatch.setattr(MemoryDriver, "read_cells", lambda *a, **k: note(read(*a, **k)))
    monkeypatch.setattr(MemoryDriver, "write_cells", lambda self, cells: write(self, note(cells)))
    return sizes


def fan_in(jobs):
    graph = Graph()
    graph.add(step("join"), after=[graph.add(job) for job in jobs])
    return graph


@pytest.mark.parametrize(
    "shape",
    [
        lambda jobs: Batch(jobs, **callbacks()),
        lambda jobs: Chain(*jobs),
        lambda jobs: Chain(Batch(jobs), Batch(jobs)),
        lambda jobs: Batch(Chain(job, job) for job in jobs),
        fan_in,
    ],
    ids=["batch", "chain", "batch after batch", "batch of chains", "fan-in"],
)
def test_ending_a_member_moves_no_more_data_in_a_large_flow(shape, traffic):
    def cost(size):
        with Queuety("memory://") as app:
            shape([step("a")] * size).dispatch()
            traffic.clear()
            for _ in range(5):
                app.process_next()
            return sum(traffic)

    assert 0 < cost(300) < 1.1 * cost(10)  # Only the numbers get longer.


def test_a_hop_of_a_chain_reads_cells_twice_and_writes_them_once(memory, traffic):
    Chain(step("a"), step("b")).dispatch()
    [claim] = memory.driver.claim("default", 1, 1, "worker", 60)
    traffic.clear()
    memory.transact(lambda tx: tx.settle([(claim, Outcome("done", result="1"))]))

    assert (len(traffic), drain(memory)) == (3, ["b"])


def test_a_job_outside_any_flow_touches_no_cell(memory, traffic):
    cancelled, done = step("a").dispatch(), step("b").dispatch()
    memory.cancel(cancelled)
    memory.retry(cancelled)
    drain(memory)
    memory.delete(done)

    assert traffic == []


def test_a_long_chain_fails_and_comes_back_without_recursion(memory, traffic):
    length = 2 * sys.getrecursionlimit()
    failing.add("first")
    id = Chain(step("first"), *[step("later")] * length, **callbacks()).dispatch()
    traffic.clear()

    assert drain(memory) == ["first", "catch", "always"]
    assert get_flow(memory, id).cancelled == memory.stats().cancelled == length
    assert len(traffic) < 20
    assert retry_flow(memory, id) == length + 1
    assert (memory.stats().pending, memory.stats().ready) == (length + 1, 1)


def test_what_takes_several_statements_or_cells_loses_nothing(app, monkeypatch):
    monkeypatch.setattr("queuety_flows.part_store.CHUNK", 4)
    for module in ("parts", "plan"):
        monkeypatch.setattr(f"queuety_flows.{module}.LINKS_PER_CELL", 4)
    graph = Graph()
    start = graph.add(step("start"))
    graph.add(Read(), after=[graph.add(step(str(n)), after=start) for n in range(9)])
    id = graph.dispatch()

    assert cancel_flow(app, id) == retry_flow(app, id) == 11
    assert drain(app) == ["start", *"012345678", [*"012345678"]]
