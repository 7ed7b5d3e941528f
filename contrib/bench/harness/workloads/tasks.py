"""Celery's tasks with results: a backlog of them, and chains and chords on a running worker."""

import time
from typing import Any

from celery import chain, chord

from harness.catalog import PROCESSES
from harness.sides.base import Side
from harness.sides.celery_tasks import answer
from harness.stopwatch import have_started, payload, start_times
from harness.timing import preload, warm_up
from harness.trial import Figures

SHAPES = {"chains": (200, 10), "one-chain": (1, 100), "chords": (100, 20), "one-chord": (1, 2000)}
"""How many there are, and how many tasks each has."""


def measure(side: Side) -> Figures:
    if (case := side.trial.case) == "recycled":  # Each task gets a new process.
        return _drain(side, 200, processes=1)
    return _canvas(side) if case in SHAPES else _drain(side, side.entry.drain_jobs, PROCESSES[case])


def _drain(side: Side, count: int, processes: int) -> Figures:
    jobs = range(side.trial.scaled(count))
    preload(side, jobs[:-1])
    last = answer.delay(payload(jobs[-1]))
    with side.workers(processes) as workers:
        workers.wait_until(lambda: have_started(jobs), "every task to start", seconds=240)
        last.get(60)
        return {"tasks/s": len(jobs) / (time.monotonic() - min(start_times(jobs)))}


def _canvas(side: Side) -> Figures:
    """Time from sending the first until the caller has every result."""
    count, size = SHAPES[side.trial.case]
    count, size = (1, side.trial.scaled(size)) if count == 1 else (side.trial.scaled(count), size)

    def send(first: int) -> Any:
        tasks = [answer.si(payload(n)) for n in range(first, first + size)]
        return chain(tasks)() if "chain" in side.trial.case else chord(tasks[:-1], tasks[-1])()

    with side.workers(1) as workers:
        warm_up(side, workers)
        chord([answer.si(payload(0))], answer.si(payload(0)))().get(60)  # The first loads code.
        began, firsts = time.monotonic(), range(0, count * size, size)
        ends = [result.get(120) for result in [*map(send, firsts)]]
        seconds = time.monotonic() - began
    if ends != [first + size - 1 for first in firsts] or not have_started(range(count * size)):
        raise RuntimeError("a task did not run, or gave a wrong result")
    return {"tasks/s": count * size / seconds}
