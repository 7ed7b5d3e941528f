"""What the shared workloads need from a queue."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from functools import cached_property

from harness.catalog import SIDES
from harness.database import Database
from harness.payloads import Value
from harness.processes import Family, running
from harness.stopwatch import Payload
from harness.trial import Trial

Push = Callable[[Sequence[Sequence[Payload]]], object]


class Side(ABC):
    # Finds a row while a started job's ending is not yet stored. None for a queue that forgets
    # a job as it hands it out: its drain ends when the last job starts.
    unsettled_sql: str | None = None

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.entry = SIDES[trial.side]
        self.resources = ExitStack()

    @cached_property
    def database(self) -> Database:
        return self.resources.enter_context(closing(Database(self.trial)))

    @abstractmethod
    def open(self) -> None:
        """Create the schema and connect as a producer."""

    @abstractmethod
    def push_each(self, payloads: Iterable[Payload]) -> None:
        """Push no-op jobs with one commit each, taking a payload only when ready to push it."""

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        """Push no-op jobs in one call, if the queue has one for that."""
        self.push_each(payloads)

    def pushers(self, count: int) -> AbstractContextManager[Push]:
        """Lend a function that gives each list of payloads to a pusher of its own, all at once."""
        raise NotImplementedError

    def push_with(self, feature: str, payloads: Sequence[Payload]) -> None:
        """Push no-op jobs that use a feature, such as a lock. The catalog lists each side's."""
        raise NotImplementedError

    def send_each(self, values: Iterable[Value]) -> None:
        """Encode and push real payloads, with one commit each. The catalog lists who can."""
        raise NotImplementedError

    def send_batch(self, values: Sequence[Value]) -> None:
        """Encode and push real payloads of one type in one call, if the queue has one for that."""
        self.send_each(values)

    def unsettled(self) -> Callable[[], bool] | None:
        """A check for a started job whose ending is not yet stored, if the queue stores endings."""
        sql = self.unsettled_sql
        return (lambda: bool(self.database.value(sql))) if sql else None

    def work(self, *, tuned: bool) -> None:
        """Be a worker process until killed. A side defines this or overrides `workers`."""
        raise NotImplementedError

    def workers(self, processes: int | None = None) -> AbstractContextManager[Family]:
        """Run that many processes tuned for draining or, by default, an untuned worker."""
        command = [sys.executable, "-m", "harness.sides", "tuned" if processes else "default"]
        return running(*[command] * (processes or 1))

    def close(self) -> None:
        self.resources.close()
