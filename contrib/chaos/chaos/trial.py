"""One trial, from an empty database to a verdict."""

import contextlib
import gc
import logging
import math
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from chaos import effects, journal, progress, sites, tasks
from chaos.evidence import Evidence, Fault, is_a, is_errand, with_plain_payload
from chaos.faults import Faults
from chaos.fleet import Fleet
from chaos.jobs import Emitting
from chaos.plan import LEASE, Plan
from chaos.producer import Producer, Pushes
from chaos.report import Report, judge
from chaos.saboteur import Saboteur
from queuety_core import LIVE, DatabaseUnavailable, JobRecord, Query, Queuety
from queuety_events import events_of

_UNENDED = Query(statuses=LIVE, limit=1)
_READY_FOR_ALL = Query(statuses=["ready"], queue="default", limit=1)


class Course(NamedTuple):
    """How the pushes and the faults went."""

    pushes: Pushes
    faults: list[Fault]
    is_complete: bool


def run_trial(plan: Plan, *, keep: bool) -> Report:
    print(f"{plan.title}, seed {plan.seed}: {plan.jobs} jobs, {plan.faults} faults", flush=True)
    began, folder, passed = time.monotonic(), Path(tempfile.mkdtemp(prefix="queuety-chaos-")), False
    try:
        with _logging_to(folder / "producers.log"), sites.built_for(plan, folder) as site:
            evidence = _gather(plan, folder, site)
        report = judge(evidence, began)
        print(report.as_text(), flush=True)
        passed = report.passed
        if keep or not passed:
            _write(folder / "faults", evidence.faults)
            _write(folder / "jobs", [*evidence.jobs, *evidence.errands])
    finally:
        gc.enable()
        if passed and not keep:
            shutil.rmtree(folder)
        else:
            print(f"  The records are in {folder}", flush=True)
    return report


def _gather(plan: Plan, folder: Path, site: sites.Site) -> Evidence:
    with _app(site.url) as app:
        app.driver.migrate()
        if plan.has_sql:
            effects.create(site.own_url)
        with contextlib.closing(Fleet(folder, site)) as fleet, _looking(app) as looks:
            _tend(fleet, plan.patience, lambda: len(app.workers()) == len(fleet.workers))
            course = _push_and_break(plan, site, fleet, app, journal.RunCounter(folder))
            _drain(fleet, app, plan.patience)
        gc.disable()  # Millions of records follow, and none is garbage.
        stored = _all_jobs(app)
        jobs = [with_plain_payload(job) for job in stored if not is_errand(job)]
        sent = [job.payload for job in jobs if is_a(job, *tasks.KINDS)]
        return Evidence(
            plan,
            is_complete=course.is_complete,
            confirmed=course.pushes.confirmed,
            rolled_back=course.pushes.rolled_back,
            ids=course.pushes.ids,
            newest=course.pushes.newest,
            runs=journal.read_runs(folder),
            reports=journal.read_settled(folder),
            sights=journal.read_sights(folder),
            failed_hooks=journal.read_failed_hooks(folder),
            effects=effects.read(site.own_url) if plan.has_sql else {},
            faults=sorted(course.faults, key=lambda fault: fault.began),
            replies_lost=sum(relay.replies_lost for relay in site.relays.values()),
            exits=fleet.exits,
            lives=fleet.lives,
            backlog=progress.backlogs(looks),
            jobs=jobs,
            errands=[job for job in stored if is_errand(job)],
            answers=tasks.answers({n for task in sent for n in (task["n"], task["family"]) if n}),
            events={job.id: events_of(app, job.id) for job in jobs if is_a(job, Emitting)},
            limits=app.limits(),
        )


def _push_and_break(
    plan: Plan, site: sites.Site, fleet: Fleet, app: Queuety, counter: journal.RunCounter
) -> Course:
    stop, pushes = threading.Event(), Pushes()
    # The first producer has a relay, so the crowds' shared commits meet its faults.
    shares: tuple[list[tuple[float, str]], ...] = ([], [])
    for place, (due, kind) in enumerate(plan.bursts()):
        shares[0 if kind == "crowded" else place % len(shares)].append((due, kind))

    def producer(app: Queuety) -> Producer:
        return Producer(plan, app, site.own_url, pushes, stop)

    with ThreadPoolExecutor(max_workers=32) as threads:
        helpers = [threads.submit(_count, counter, stop)]
        faults = Faults(site, fleet, app, producer(app))
        saboteur = Saboteur(
            plan.planned_faults(),
            faults,
            threads,
            stop,
            have_jobs_kept_up=lambda fault: counter.runs >= plan.runs_before(fault),
        )
        helpers.append(threads.submit(producer(app).probe))
        streams = [
            threads.submit(
                producer(_app(site.url_for(sites.PRODUCER + place))).follow,
                bursts,
                saboteur.elapsed,
            )
            for place, bursts in enumerate(shares)
        ]

        def is_over() -> bool:
            saboteur.turn()
            ended = [future.result() for future in (*streams, *helpers) if future.done()]
            return saboteur.is_finished and len(ended) == len(streams)

        try:
            is_complete = _tend_while_it_moves(
                fleet, plan.patience, is_over, left=lambda: plan.faults - len(saboteur.done)
            )
        finally:
            stop.set()
        saboteur.wait()
    return Course(pushes, saboteur.done, is_complete)


def _app(url: str) -> Queuety:
    return Queuety(url, settings={"worker": {"lease": LEASE}})


def _tend(fleet: Fleet, seconds: float, until: Callable[[], bool]) -> bool:
    """Keep the workers up until the condition holds. What a timeout leaves, the checks report."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        fleet.restart_the_dead()
        if until():
            return True
        time.sleep(0.05)
    return False


def _tend_while_it_moves(
    fleet: Fleet, patience: float, until: Callable[[], bool], left: Callable[[], int]
) -> bool:
    """A slow machine needs longer than planned. It is not stuck while less and less is left."""
    before = math.inf
    while not _tend(fleet, patience, until):
        if (now := left()) >= before:
            return False
        before = now
    return True


def _drain(fleet: Fleet, app: Queuety, patience: float) -> None:
    def left() -> int:
        stats = app.stats()
        return stats.pending + stats.processing

    _tend_while_it_moves(fleet, patience, lambda: _is_idle(app), left)


def _count(counter: journal.RunCounter, stop: threading.Event) -> None:
    while not stop.wait(0.5):
        counter.update()


@contextlib.contextmanager
def _looking(app: Queuety) -> Iterator[list[tuple[float, bool]]]:
    """Keep noting the time, and whether a job is ready that any worker could take."""
    looks, stop = list[tuple[float, bool]](), threading.Event()

    def look() -> None:
        while not stop.wait(progress.LOOK_SECONDS):
            with contextlib.suppress(DatabaseUnavailable):
                is_ready = bool(app.driver.select(_READY_FOR_ALL, bodies=False))
                looks.append((time.time(), is_ready))

    with ThreadPoolExecutor(max_workers=1) as thread:
        looker = thread.submit(look)
        try:
            yield looks
        finally:
            stop.set()
        looker.result()


def _is_idle(app: Queuety) -> bool:
    with contextlib.suppress(DatabaseUnavailable):
        return not app.driver.select(_UNENDED, bodies=False)
    return False


def _all_jobs(app: Queuety) -> list[JobRecord]:
    jobs: list[JobRecord] = []
    while page := app.jobs(limit=5000, before=jobs[-1].id if jobs else None):
        jobs += page
    return jobs[::-1]


@contextlib.contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    with contextlib.closing(logging.FileHandler(file)) as handler:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.root.addHandler(handler)
        try:
            yield
        finally:
            logging.root.removeHandler(handler)


def _write(file: Path, records: Iterable[object]) -> None:
    with file.open("w") as output:
        output.writelines(f"{record}\n" for record in records)
