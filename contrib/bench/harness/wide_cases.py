"""The cases of `wide`. Each sets the scene for a size, and returns the work that is timed."""

import asyncio
import io
import itertools
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy
from pydantic import SecretStr

import queuety as q
from harness import wide_jobs as jobs
from harness.dashboard_server import Dashboard
from queuety.testing import QueuetyFixture
from queuety_core import Query, Status, run_command
from queuety_search import count_pending

SERVED = "served"
PATIENCE = 100
Work = Callable[[], object]

_numbers = itertools.count()


@dataclass
class Scene:
    app: q.Queuety
    web: Dashboard
    queue: str
    """A new queue, which no worker serves."""
    size: int

    def made(self, kind: Any = jobs.plain, *more: Any) -> list[Any]:
        return [kind.job(next(_numbers), *more) for _ in range(self.size)]

    def push(self, kind: Any = jobs.plain, **options: Any) -> list[Any]:
        return self.app.push_many(self.made(kind), **{"queue": self.queue, **options})

    def results(self, ids: Iterable[int]) -> list[Any]:
        return [self.app.result(id, PATIENCE) for id in ids]

    def until(self, status: Status, count: int) -> None:
        """Wait until the served queue has that many jobs in a status."""
        give_up_at = time.monotonic() + PATIENCE
        query = Query(statuses=[status], queue=SERVED)
        while sum(self.app.count(query, ["status"]).values()) != count:
            if time.monotonic() > give_up_at:
                raise TimeoutError(f"waited for {count} jobs to be {status}")
            time.sleep(0.01)


Setup = Callable[[Scene], Work]


class Case(NamedTuple):
    sizes: tuple[int, int]
    setup: Setup
    calls: int = 0
    """If given, an item is one of this many calls, and the size is that of what they look at."""


def _each(call: Callable[[Any], object], items: Iterable[Any]) -> Work:
    return lambda: [*map(call, items)]


def _at_once(call: Callable[[Any], Awaitable[Any]], items: Iterable[Any]) -> Work:
    async def gather() -> object:
        return await asyncio.gather(*map(call, items))

    return lambda: asyncio.run(gather())


# Pushing


def _pushes(is_bulk: bool, job: tuple[Any, ...], options: dict[str, Any], s: Scene) -> Work:
    some, options = s.made(*job), {"queue": s.queue, **options}
    if is_bulk:
        return partial(s.app.push_many, some, **options)
    return _each(partial(s.app.push, **options), some)


def _joined(is_bulk: bool, s: Scene) -> Work:
    scheme, _, place = s.app.settings.url.partition(":")
    library = {"sqlite": "pysqlite", "postgresql": "psycopg"}.get(scheme, "pymysql")
    engine = sqlalchemy.create_engine(f"{scheme}+{library}:{place}", poolclass=sqlalchemy.NullPool)
    connection = engine.connect()
    push = _pushes(is_bulk, (), {"connection": connection}, s)

    def work() -> None:
        with connection, connection.begin():
            push()

    return work


_PUSHES: dict[str, tuple[tuple[Any, ...], dict[str, Any]]] = {
    "plain": ((), {}),
    "delayed": ((), {"delay": 3600}),
    "unique": ((), {"unique": True}),
    "debounced": ((), {"unique": True, "debounce": 3600}),
    "expiring": ((), {"expires": 3600}),
    "in a group": ((), {"group": "tenant"}),
    "in a sequence": ((), {"sequence": "account"}),
    "a group each": ((jobs.grouped,), {}),
    "a sequence each": ((jobs.sequenced,), {}),
    "with a secret": ((jobs.secret, SecretStr("a long secret")), {}),
}

# Reading, waiting and changing


def _looking(call: Callable[[Scene, int], object], **options: Any) -> Case:
    def setup(s: Scene) -> Work:
        own = {name: s.queue if value is ... else value for name, value in options.items()}
        return _each(partial(call, s), s.push(**own)[-1:] * 5)

    return Case((100, 3000), setup, calls=5)


def _cancelled(s: Scene) -> list[Any]:
    ids = s.push()
    s.app.cancel_many(queue=s.queue)
    return ids


def _changing(method: str, before: Callable[[Scene], object], **filters: Any) -> Setup:
    def setup(s: Scene) -> Work:
        before(s)
        return partial(_count, s, partial(getattr(s.app, method), queue=s.queue, **filters))

    return setup


def _count(s: Scene, work: Callable[[], int]) -> None:
    if (count := work()) != s.size:
        raise RuntimeError(f"{count} of {s.size} jobs were changed or read")


def _waiters(is_async: bool, s: Scene) -> Work:
    """All wait at once, for jobs that are due in half a second."""
    ids = s.push(queue=SERVED, delay=0.5)
    if is_async:
        return _at_once(partial(s.app.aio.result, timeout=PATIENCE), ids)

    def work() -> object:
        with ThreadPoolExecutor(s.size) as threads:
            return [*threads.map(partial(s.app.result, timeout=PATIENCE), ids)]

    return work


# Running, on a worker


def _drained(kind: Any, **options: Any) -> Setup:
    def setup(s: Scene) -> Work:
        s.app.pause(SERVED)
        s.push(kind, queue=SERVED, **options)
        done = s.app.stats(SERVED).done + s.size
        return lambda: (s.app.resume(SERVED), s.until("done", done))  # type: ignore[func-returns-value]

    return setup


def _one(kind: Any) -> Setup:
    return lambda s: lambda: s.app.push(kind.job(s.size), queue=SERVED).result(PATIENCE)


def _read_back(kind: Any, read: Callable[..., list[Any]]) -> Setup:
    def setup(s: Scene) -> Work:
        s.results([id := s.app.push(kind.job(s.size), queue=SERVED)])
        return partial(_count, s, lambda: len(read(s.app, id, limit=s.size)))

    return setup


def _graph(members: list[Any]) -> q.Graph:
    """Each member waits for up to two of those in the row of ten before it."""
    graph, nodes = q.Graph(), list[Any]()
    for n, member in enumerate(members):
        nodes.append(graph.add(member, after=nodes[max(n - 11, 0) : max(n - 9, 0)]))
    return graph


_FLOWS: dict[str, Callable[[list[Any]], Any]] = {
    "chain": lambda members: q.Chain(*members),
    "batch": lambda members: q.Chain(q.Batch(members), jobs.sums.job()),
    "graph": _graph,
}


def _dispatching(make: Callable[[list[Any]], Any], s: Scene) -> Work:
    return partial(make(s.made()).dispatch, app=s.app, queue=s.queue)


def _changing_flow(method: str, make: Callable[[list[Any]], Any], s: Scene) -> Work:
    _dispatching(make, s)()
    return partial(getattr(s.app, method), queue=s.queue)


def _flow_run(make: Callable[[list[Any]], Any], s: Scene) -> Work:
    s.app.pause(SERVED)
    id = make(s.made()).dispatch(app=s.app, queue=SERVED)

    def work() -> None:
        s.app.resume(SERVED)
        if (flow := q.wait_flow(s.app, id, PATIENCE)).state != "done":
            raise RuntimeError(f"the flow has ended as {flow.state}")

    return work


def _parked(s: Scene) -> list[Any]:
    ids = s.push(jobs.signalled, queue=SERVED)
    s.until("ready", 0)
    s.until("processing", 0)
    return ids


def _cancelling_parked(s: Scene) -> Work:
    return partial(_count, s, partial(s.app.cancel_many, ids=_parked(s)))


def _deleting_events(s: Scene) -> Work:
    s.results(ids := s.app.push_many([jobs.emits.job(3)] * s.size, queue=SERVED))
    return partial(_count, s, partial(s.app.delete_many, ids=ids))


def _signals(s: Scene) -> Work:
    ids = _parked(s)
    return lambda: (_each(lambda id: q.signal(s.app, id, "go", 1), ids)(), s.results(ids[-1:]))


def _schedules(s: Scene) -> Work:
    def store(n: int) -> None:
        q.set_schedule(s.app, f"{s.queue}-{n}", jobs.plain.job(n), cron="0 3 1 1 *")

    return _each(store, range(s.size))


def _listed_schedules(s: Scene) -> Work:
    _schedules(s)()
    return partial(_count, s, lambda: len(q.schedules(s.app, prefix=f"{s.queue}-")))


# The other ways in


def _fixture(s: Scene) -> Work:
    fixture = QueuetyFixture(Path.cwd())
    fixture.app.push_many(s.made())
    return partial(_count, s, lambda: len(fixture.drain()))


def _command(*words: str) -> Setup:
    """In this process, since `startup` times a command's start."""

    def run(s: Scene) -> None:
        filled = [word.format(size=s.size) for word in words]
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            try:
                run_command([*filled, "--queue", s.queue])
            except SystemExit as ending:
                if ending.code:
                    raise RuntimeError(errors.getvalue()) from None

    return lambda s: (s.push(), partial(run, s))[1]


def _posted(s: Scene, n: int) -> dict[str, Any]:
    return {"name": f"{jobs.__name__}.plain", "payload": {"n": n}, "queue": s.queue}


def _task() -> Any:
    from harness.sides.django_noop import noop  # A task needs Django to be set up.

    return noop


def _enqueue(n: int) -> Any:
    return _task().enqueue(n, "to", "template")


def _enqueue_atomically(s: Scene) -> Work:
    from django.db import transaction

    return transaction.atomic()(_each(_enqueue, range(s.size)))


FEW, SOME, MANY = (10, 100), (30, 300), (100, 2000)

JOINED = {
    "push, with connection=": Case(FEW, partial(_joined, False)),
    "push_many, with connection=": Case(MANY, partial(_joined, True)),
}
CASES = {
    **{f"push, {name}": Case(FEW, partial(_pushes, False, *it)) for name, it in _PUSHES.items()},
    **{f"push_many, {n}": Case(MANY, partial(_pushes, True, *it)) for n, it in _PUSHES.items()},
    **JOINED,
    "get": Case(FEW, lambda s: _each(s.app.get, s.push())),
    "wait, ended": Case(FEW, lambda s: _each(s.app.wait, _cancelled(s))),
    "jobs": Case(MANY, lambda s: (s.push(), partial(s.app.jobs, queue=s.queue, limit=s.size))[1]),
    "jobs, by payload": _looking(lambda s, _: s.app.jobs(queue=s.queue, payload={"n": -1})),
    "jobs, by text": _looking(lambda s, _: s.app.jobs(queue=s.queue, text="absent")),
    "jobs, by kind": _looking(lambda s, _: s.app.jobs(queue=s.queue, pending="retrying")),
    "why": _looking(lambda s, id: s.app.why(id)),
    "why, in a sequence": _looking(lambda s, id: s.app.why(id), sequence=...),
    "pending": _looking(lambda s, _: count_pending(s.app), delay=3600),
    "queues": _looking(lambda s, _: s.app.queues()),
    "limits": _looking(lambda s, _: s.app.limits()),
    "groups": _looking(lambda s, _: s.app.groups(s.queue), group=...),
    "cancel": Case(FEW, lambda s: _each(s.app.cancel, s.push())),
    "retry": Case(FEW, lambda s: _each(s.app.retry, _cancelled(s))),
    "delete": Case(FEW, lambda s: _each(s.app.delete, s.push())),
    "cancel_many": Case(MANY, _changing("cancel_many", Scene.push)),
    "cancel_many, unique": Case(MANY, _changing("cancel_many", lambda s: s.push(unique=True))),
    "cancel_many, a sequence": Case(
        MANY, _changing("cancel_many", lambda s: s.push(sequence=s.queue))
    ),
    "retry_many": Case(MANY, _changing("retry_many", _cancelled, state="cancelled")),
    "delete_many": Case(MANY, _changing("delete_many", _cancelled)),
    **{f"dispatch a {n}": Case(MANY, partial(_dispatching, make)) for n, make in _FLOWS.items()},
    **{
        f"{method}, a {name}": Case(MANY, partial(_changing_flow, method, _FLOWS[name]))
        for method in ("cancel_many", "delete_many")
        for name in ("chain", "batch")
    },
    "cancel_many, parked jobs": Case(SOME, _cancelling_parked),
    "delete_many, with events": Case(SOME, _deleting_events),
    "run plain jobs": Case(MANY, _drained(jobs.plain)),
    "run async jobs": Case(MANY, _drained(jobs.awaited)),
    "run injected jobs": Case(MANY, _drained(jobs.injected)),
    "run unique jobs": Case(MANY, _drained(jobs.plain, unique=True)),
    "run expiring jobs": Case(MANY, _drained(jobs.plain, expires=3600)),
    "run a sequence each": Case(MANY, _drained(jobs.sequenced)),
    "run a sequence": Case(FEW, _drained(jobs.plain, sequence="served")),
    "run a chain": Case(FEW, partial(_flow_run, _FLOWS["chain"])),
    "run a batch": Case(MANY, partial(_flow_run, _FLOWS["batch"])),
    "run a graph": Case(SOME, partial(_flow_run, _FLOWS["graph"])),
    "children, in turn": Case((5, 50), _one(jobs.children)),
    "children, as a batch": Case(MANY, _one(jobs.child_batch)),
    "signal": Case(FEW, _signals),
    "emit": Case(MANY, _one(jobs.emits)),
    "events_of": Case(MANY, _read_back(jobs.emits, q.events_of)),
    "log": Case(MANY, _one(jobs.logs)),
    "logs_of": Case(MANY, _read_back(jobs.logs, q.logs_of)),
    "progress": Case(MANY, _one(jobs.progresses)),
    "result, threads at once": Case((10, 1000), partial(_waiters, False)),
    "result, coroutines at once": Case((10, 1000), partial(_waiters, True)),
    "set_schedule": Case(FEW, _schedules),
    "schedules": Case(FEW, _listed_schedules),
    "process_next": Case(FEW, lambda s: _each(s.app.process_next, [s.queue] * len(s.push()))),
    "the fixture's drain": Case(MANY, _fixture),
    "aio.push": Case(SOME, lambda s: _at_once(partial(s.app.aio.push, queue=s.queue), s.made())),
    "aio.get": Case(SOME, lambda s: _at_once(s.app.aio.get, s.push())),
    "queuety jobs": Case(MANY, _command("jobs", "--limit", "{size}")),
    "queuety jobs --json": Case(MANY, _command("jobs", "--limit", "{size}", "--json")),
    "queuety cancel": Case(MANY, _command("cancel")),
    "POST /api/jobs": Case(
        FEW, lambda s: _each(lambda n: s.web.call("/api/jobs", _posted(s, n)), range(s.size))
    ),
    "POST /api/jobs/bulk": Case(
        MANY,
        lambda s: partial(
            s.web.call, "/api/jobs/bulk", {"jobs": [_posted(s, n) for n in range(s.size)]}
        ),
    ),
    "GET /api/jobs/{id}": Case(
        FEW, lambda s: _each(s.web.call, [f"/api/jobs/{id}" for id in s.push()])
    ),
    "GET /api/jobs": Case(
        (100, 1000),
        lambda s: partial(s.web.call, f"/api/jobs?queue={s.queue}&limit={len(s.push())}"),
    ),
    "Django's enqueue": Case(FEW, lambda s: _each(_enqueue, range(s.size))),
    "Django's enqueue, in atomic": Case(SOME, _enqueue_atomically),
    "Django's get_result": Case(
        FEW, lambda s: _each(_task().get_result, [_enqueue(n).id for n in range(s.size)])
    ),
}
