"""How each kind of fault is made, and whom it can hit."""

import contextlib
import signal
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import psutil

from chaos.fleet import Fleet, Worker
from chaos.plan import FaultKind
from chaos.producer import Producer
from chaos.sites import PRODUCER, Site
from queuety_core import DatabaseUnavailable, Queuety

EVERYTHING = "everything"
DATABASE = "database"


class Timing(NamedTuple):
    last: Callable[[], object]
    """Waits for as long as the fault is planned to last."""
    end: Callable[[], None]
    """Says that the fault is over, before the tidying up that follows."""


class Option(NamedTuple):
    """A way to carry out a planned fault just now."""

    act: Callable[[Timing], object]
    occupies: Hashable = None
    """What can suffer no other such fault meanwhile."""
    supervisor: int | None = None
    runner: int | None = None


class Faults:
    def __init__(self, site: Site, fleet: Fleet, app: Queuety, producer: Producer) -> None:
        self._site, self._fleet, self._app, self._producer = site, fleet, app, producer

    def options(self, kind: FaultKind, pick: int) -> list[Option]:
        site, producer = self._site, self._producer
        match kind:
            case "restart database":
                return [Option(partial(self._restart, pick), DATABASE)]
            case "fill disk":
                return [Option(self._fill_disk, DATABASE)]
            case "refuse clients":
                assert site.server
                return [Option(_during(site.server.refusing), DATABASE)]
            case "fail over":
                return [Option(self._fail_over, EVERYTHING)]
            case "partition standby":
                assert site.cluster
                return [Option(_during(site.cluster.standby.host.partitioned), DATABASE)]
            case "long transaction":
                return [Option(lambda timing: producer.push_slowly(timing.last), kind)]
            case "damaging job":
                return [Option(lambda _: producer.push_vandal(pick))]
            case "worker-killing job":
                return [Option(lambda _: producer.push_worker_killer())]
            case "stall connections" | "lose replies" | "add latency":
                return [self._on_relay(kind, place, pick) for place in site.relays]
            case _:
                return list(self._on_workers(kind))

    def _on_relay(self, kind: FaultKind, place: int, pick: int) -> Option:
        assert self._site.server
        relay = self._site.relays[place]
        if kind == "stall connections":
            act = _during(relay.stalling)
        elif kind == "lose replies":
            act = _during(partial(relay.losing_replies, self._site.server.commit))
        else:
            act = _during(partial(relay.delaying, 0.02 + pick % 41 / 1000))
        return Option(
            act, place, None if place == PRODUCER else self._fleet.workers[place].process.pid
        )

    def _on_workers(self, kind: FaultKind) -> Iterator[Option]:
        site = self._site
        for worker, runner in self._victims():
            place, pid = worker.place, worker.process.pid
            if kind == "kill runner":
                yield Option(partial(_kill_runner, runner), place, pid, runner.pid)
            elif kind == "kill supervisor":
                yield Option(partial(_kill_supervisor, worker), place, pid)
            elif kind == "partition worker":
                yield Option(_during(site.hosts[place].partitioned), place, pid)
            elif kind != "exhaust pool":
                yield Option(_during(partial(_frozen, worker, kind == "freeze worker")), place, pid)
            elif place in site.relays:
                yield Option(_during(site.relays[place].exhausted), place, pid)

    def _victims(self) -> list[tuple[Worker, psutil.Process]]:
        return [(worker, runner) for worker in self._fleet.workers for runner in worker.runners()]

    def _restart(self, pick: int, timing: Timing) -> None:
        assert self._site.server
        self._site.server.stop(may_be_orderly=pick % 3 == 0)
        timing.last()
        self._site.server.start()

    def _fill_disk(self, timing: Timing) -> None:
        assert self._site.disk
        with self._site.disk.full():
            timing.last()
        while server := self._site.server:
            time.sleep(0.1)
            server.revive()
            with contextlib.suppress(DatabaseUnavailable):
                self._app.transact(lambda tx: tx.set("chaos:is-up", time.time()))
                return

    def _fail_over(self, timing: Timing) -> None:
        pair = self._site.cluster or self._site.sentinel
        assert pair
        with pair.failed_over():
            timing.end()
            timing.last()


def _during(
    state: Callable[[], contextlib.AbstractContextManager[None]],
) -> Callable[[Timing], None]:
    def act(timing: Timing) -> None:
        with state():
            timing.last()

    return act


def _kill_runner(runner: psutil.Process, _: Timing) -> None:
    _send(signal.SIGKILL, [runner])


def _kill_supervisor(worker: Worker, _: Timing) -> None:
    worker.kill()


@contextlib.contextmanager
def _frozen(worker: Worker, with_descendants: bool) -> Iterator[None]:
    worker.process.send_signal(signal.SIGSTOP)
    descendants = worker.descendants() if with_descendants else []
    _send(signal.SIGSTOP, descendants)
    yield
    _send(signal.SIGCONT, descendants)
    worker.process.send_signal(signal.SIGCONT)


def _send(number: signal.Signals, processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
