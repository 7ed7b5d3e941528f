"""What beat keeps in the database: which worker leads, and when each entry last ran."""

import contextlib
import hashlib
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from queuety_celery.writes import Writes, store
from queuety_core import DatabaseError, Queuety, Transaction


class LastRun(NamedTuple):
    at: str
    number: int


class LeadLost(Exception):
    """Another worker has taken over, so this one must store nothing more."""


class BeatState:
    """The lead is one cell, which every commit checks. Each application has its own."""

    def __init__(self, app: Queuety) -> None:
        self._app, self._lease = app, app.settings.worker.lease
        self._key = f"celery:beat:{_digest(app.settings.section('celery').app)}"
        self._token, self._commits = uuid.uuid4().hex, 0
        self._renew_at = 0.0
        self.unsaved: dict[str, LastRun] = {}
        """Runs that the last leader's scheduler may not have saved to a store of its own."""

    @property
    def renewal_in(self) -> float:
        return max(self._renew_at - time.monotonic(), 0)

    def take_lead(self) -> bool:
        def take(tx: Transaction) -> bool:
            lead = tx.get(self._key, {"until": 0, "unsaved": {}})
            if lead["until"] > tx.now and lead["token"] != self._token:
                return False
            self.unsaved = {name: LastRun(*run) for name, run in lead["unsaved"].items()}
            self._write_lead(tx, self._commits, self.unsaved)
            return True

        return self._app.transact(take, detached=True)

    def give_up_lead(self) -> None:
        def give_up(tx: Transaction) -> None:
            if (lead := tx.get(self._key, {})).get("token") == self._token:
                tx.set(self._key, lead | {"until": 0})

        with contextlib.suppress(DatabaseError):  # The lead lapses by itself.
            self._app.transact(give_up, detached=True)

    def last_runs(self, names: Sequence[str]) -> dict[str, LastRun]:
        keys = {self._entry_key(name): name for name in names}
        return {keys[key]: LastRun(*run) for key, run in self._app.read_many(keys).items()}

    def forget_all_but(self, names: Iterable[str]) -> None:
        """An entry that was removed must start afresh if it comes back, and not seem overdue."""
        gone = self._app.scan(f"{self._key}:").keys() - set(map(self._entry_key, names))

        def forget(tx: Transaction) -> None:
            for key in sorted(gone):
                tx.remove(key)

        if gone:
            self._app.transact(forget, detached=True)

    def commit(
        self, sent: Writes, kept: Mapping[str, LastRun], unsaved: Mapping[str, LastRun]
    ) -> None:
        """Store a tick's jobs and runs, and renew the lead. Safe to repeat after an error."""

        def write(tx: Transaction) -> None:
            lead: dict[str, Any] = tx.get(self._key, {})
            if lead.get("token") != self._token:
                raise LeadLost
            if lead["commits"] > self._commits:
                return  # Only the reply to this commit was lost.
            store(tx, [sent])
            for name, run in kept.items():
                tx.set(self._entry_key(name), list(run))
            self._write_lead(tx, self._commits + 1, unsaved)

        self._app.transact(write, detached=True)
        self._commits += 1
        self._renew_at = time.monotonic() + self._lease / 3

    def _write_lead(self, tx: Transaction, commits: int, unsaved: Mapping[str, LastRun]) -> None:
        runs = {name: list(run) for name, run in unsaved.items()}
        lead = {"token": self._token, "until": tx.now + self._lease, "commits": commits}
        tx.set(self._key, lead | {"unsaved": runs})

    def _entry_key(self, name: str) -> str:
        return f"{self._key}:{_digest(name)}"


def _digest(name: str) -> str:
    """An entry's name may hold its arguments, which can be long or secret."""
    return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:32]
