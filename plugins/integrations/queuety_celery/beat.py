"""Runs the application's own scheduler in one worker at a time."""

import logging
import time
from collections.abc import Generator
from datetime import datetime
from typing import Any

from celery import beat, signals
from celery.utils.imports import load_extension_class_names, symbol_by_name

from queuety_celery import sending
from queuety_celery.beat_state import BeatState, LastRun, LeadLost
from queuety_celery.writes import Writes
from queuety_core import DatabaseError, Queuety

log = logging.getLogger("queuety")

_LOOK_SECONDS = 1.0


def run_beat(app: Queuety, celery: Any) -> Generator[float, None, None]:
    state = BeatState(app)
    while True:
        while not state.take_lead():
            yield _LOOK_SECONDS
        log.info("This worker runs Celery's beat.")
        try:
            yield from _Tenure(celery, state).run()
        except LeadLost:
            log.warning("Another worker has taken over Celery's beat.")
        finally:
            state.give_up_lead()


class _Shelf(dict[str, Any]):
    """Stands in for the file of `PersistentScheduler`, and for the module that opens it."""

    @classmethod
    def open(cls, *_: Any, **__: Any) -> "_Shelf":
        return cls()

    def sync(self) -> None:
        """`BeatState` stores the entries' runs."""

    close = sync


class _Service(beat.Service):  # type: ignore[misc]
    def get_scheduler(self, lazy: bool = False, **options: Any) -> Any:
        aliases = dict(load_extension_class_names("celery.beat_schedulers"))
        kind = symbol_by_name(self.app.conf.beat_scheduler, aliases=aliases)
        # A run must not be saved before its task is stored, so the tenure says when to sync.
        changes = {"persistence": _Shelf, "should_sync": lambda _: False}
        is_plain = kind.sync is beat.Scheduler.sync and kind.schedule is beat.Scheduler.schedule
        self.has_own_store = not (is_plain or issubclass(kind, beat.PersistentScheduler))
        self.scheduler_cls = type(kind.__name__, (kind,), changes)
        return super().get_scheduler(lazy, **options)


class _Tenure:
    """One worker's time in the lead. Each tick's tasks commit with the record of their runs."""

    def __init__(self, celery: Any, state: BeatState) -> None:
        self._celery, self._state = celery, state
        self._runs: dict[str, LastRun] = {}
        """What the next commit must record."""
        self._restored: set[str] = set()

    def run(self) -> Generator[float, None, None]:
        service = self._open()
        scheduler = service.scheduler
        self._note_runs_of(scheduler)
        signals.beat_init.send(sender=service)
        try:
            pause = yield from self._tick(scheduler, service.has_own_store)
            tick_at = time.monotonic() + pause
            self._state.forget_all_but(scheduler.schedule)
            while True:
                if time.monotonic() >= tick_at:
                    pause = yield from self._tick(scheduler, service.has_own_store)
                    tick_at = time.monotonic() + pause
                if not self._state.renewal_in:
                    yield from self._commit(Writes(), {}, {})
                yield max(min(tick_at - time.monotonic(), self._state.renewal_in), 0)
        finally:
            _close(scheduler, is_stored=not self._runs)

    def _open(self) -> Any:
        service = _Service(self._celery)
        if _save_missed(service.scheduler, self._state.unsaved):
            _close(service.scheduler, is_stored=True)
            service = _Service(self._celery)
        return service

    def _note_runs_of(self, scheduler: Any) -> None:
        reserve = scheduler.reserve

        def reserve_and_note(entry: Any) -> Any:
            following = reserve(entry)
            self._runs[entry.name] = _last_run(following)
            return following

        scheduler.reserve = reserve_and_note

    def _tick(self, scheduler: Any, has_own_store: bool) -> Generator[float, None, float]:
        if not has_own_store:
            self._restore(scheduler)
        hold = sending.Hold()
        hold.is_closed = True
        token = sending.hold.set(hold)
        try:
            pause = scheduler.tick()
        finally:
            sending.hold.reset(token)
        if hold.writes != Writes() or self._runs:
            kept, unsaved = ({}, self._runs) if has_own_store else (self._runs, {})
            yield from self._commit(hold.writes, kept, unsaved)
            self._runs = {}
            scheduler.sync()
            if unsaved:
                yield from self._commit(Writes(), {}, {})
        # A scheduler may add entries as it ticks, and their last runs must be restored soon.
        return float(pause or 0) if has_own_store or not self._new_entries(scheduler) else 0

    def _new_entries(self, scheduler: Any) -> list[Any]:
        return [entry for name, entry in scheduler.schedule.items() if name not in self._restored]

    def _restore(self, scheduler: Any) -> None:
        """An entry that never ran is recorded too, so that a takeover does not restart its wait."""
        if not (entries := self._new_entries(scheduler)):
            return
        stored = self._state.last_runs([entry.name for entry in entries])
        for entry in entries:
            if entry.name in stored:
                _set_last_run(entry, stored[entry.name])
            else:
                self._runs[entry.name] = _last_run(entry)
            self._restored.add(entry.name)
        scheduler.old_schedulers = scheduler._heap = None

    def _commit(
        self, sent: Writes, kept: dict[str, LastRun], unsaved: dict[str, LastRun]
    ) -> Generator[float, None, None]:
        while True:
            try:
                return self._state.commit(sent, kept, unsaved)
            except DatabaseError as error:
                log.warning("%s Celery's beat keeps trying.", error)
                yield _LOOK_SECONDS


def _last_run(entry: Any) -> LastRun:
    return LastRun(entry.last_run_at.isoformat(), entry.total_run_count)


def _set_last_run(entry: Any, run: LastRun) -> None:
    # An entry of django-celery-beat saves its model's values, and not its own.
    for holder in (entry, getattr(entry, "model", entry)):
        holder.last_run_at, holder.total_run_count = datetime.fromisoformat(run.at), run.number


def _save_missed(scheduler: Any, unsaved: dict[str, LastRun]) -> bool:
    """Save the runs whose tasks an earlier leader stored just before it died."""
    for name, run in unsaved.items():
        if (entry := scheduler.schedule.get(name)) and entry.total_run_count < run.number:
            _set_last_run(scheduler.reserve(entry), run)
            scheduler.sync()
    return bool(unsaved)


def _close(scheduler: Any, *, is_stored: bool) -> None:
    """To save a run whose task was not stored would skip it."""
    if save_at_exit := getattr(scheduler, "_finalize", None):  # As django-celery-beat has.
        save_at_exit.cancel()
    if is_stored:
        scheduler.close()
