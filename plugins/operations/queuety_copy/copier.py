"""The steps of a copy: refuse what is unsafe, mark the target, fill it, check it, switch over."""

import contextlib
import math
from dataclasses import dataclass

from queuety_copy.comparison import compare_cells, compare_jobs
from queuety_copy.pages import cell_pages, job_pages
from queuety_copy.progress import Stage
from queuety_core import (
    Cell,
    ConfigError,
    DatabaseError,
    Driver,
    Query,
    QueueMoved,
    Queuety,
    QueuetyError,
    SchemaError,
    UnfinishedCopy,
)

_MOST_SKEW_SECONDS = 5


@dataclass
class Copied:
    """What a copy wrote."""

    source: str
    target: str
    jobs: int = 0
    attempts: int = 0
    cells: int = 0
    last_id: int = 0


class Copier:
    """Copies an app's queue to a URL. It changes no job or cell of the source."""

    def __init__(self, app: Queuety, url: str) -> None:
        self._app = app
        self._source = _open(app, app.settings.url, may_create=False)
        self._target = _open(app, url.strip(), may_create=True)
        self._skew = 0.0
        self.has_begun = self.may_have_moved = False

    def close(self) -> None:
        self._source.close()
        self._target.close()

    def check(self, *, restart: bool) -> None:
        """Raise unless the copy can begin. The source comes first, so a refusal creates nothing."""
        source, target = self._source, self._target
        if not (source.shared and target.shared):
            raise ConfigError("A queue in memory ends with this command, so it cannot be copied.")
        if source.location == target.location:
            raise ConfigError(f"{source.location} is both the source and the target.")
        try:
            source.select(Query(limit=1), bodies=False)
        except (UnfinishedCopy, QueueMoved):
            raise
        except SchemaError:
            # The driver may advise creating the tables, which would only give an empty copy.
            raise SchemaError(
                f"The source is not a queue that can be copied: {source.location} has no schema "
                "of this version of Queuety. Check its URL and settings. If it does hold your "
                'jobs, upgrade it first with "queuety migrate".'
            ) from None
        self._require_stopped_source()
        with contextlib.suppress(*[UnfinishedCopy] * restart):
            self._require_empty_target()

    def warnings(self) -> list[str]:
        """Return what the user should know, once `copy` has finished."""
        found = self._target.risks()
        if abs(skew := self._skew) > _MOST_SKEW_SECONDS:
            found.append(
                f"The databases' clocks differ by {abs(skew):.0f} s, so delayed jobs and timers "
                f"will come that much {'sooner' if skew > 0 else 'later'}."
            )
        return found

    def copy(self, stage: Stage, *, keep_source: bool = False) -> Copied:
        source, target = self._source, self._target
        copied = Copied(source.location, target.location, last_id=source.last_id())
        target.begin_copy()
        self.has_begun = True
        self._skew = target.now() - source.now()  # A source that has moved may tell no time.
        self._clear_target(stage)

        advance = stage("Copying jobs", sum(source.count(Query(), ["status"]).values()))
        for rows, attempts in job_pages(source):
            target.insert_copies(rows, attempts)
            copied.jobs += len(rows)
            copied.attempts += len(attempts)
            advance(len(rows))
        advance = stage("Copying cells", None)
        for cells in cell_pages(source):
            target.write_cells(cells)
            copied.cells += len(cells)
            advance(len(cells))

        compare_jobs(source, target, stage("Checking jobs", copied.jobs))
        compare_cells(source, target, stage("Checking cells", copied.cells))
        self._require_stopped_source()
        # The source closes before the target opens, so that a crash cannot leave both in use.
        try:
            if not keep_source:
                self._close_source()
            if source.last_id() != copied.last_id:
                raise QueuetyError("A job was pushed to the source during the copy.")
        except BaseException:
            if self.may_have_moved:
                source.mark_moved(None)
                self.may_have_moved = False
            raise
        target.finish_copy(copied.last_id)
        return copied

    def _close_source(self) -> None:
        self.may_have_moved = True
        try:
            self._source.mark_moved(self._target.location)
        except QueueMoved:
            self.may_have_moved = False  # The mark is another copy's, and must stay.
            raise
        except DatabaseError as error:
            raise QueuetyError(
                f"The source could not be marked as moved. {error} That takes the right to alter "
                "its tables, and no open transaction on them. Or give --keep-source."
            ) from None

    def _require_stopped_source(self) -> None:
        source = self._source
        if workers := self._app.workers():
            raise QueuetyError(
                f"{source.location} has {len(workers)} live worker(s), such as {workers[0].id}. "
                "Stop them first. One that was killed counts until its lease has run out."
            )
        # `process_next` runs jobs without being listed as a worker.
        now = source.now()
        for row in source.select(Query(statuses=["processing"]), bodies=False):
            if (left := (row.lease_until or 0) - now) > 0:
                raise QueuetyError(
                    f"Job {row.id} of {source.location} is running. Let it end. If its process "
                    f"was killed, its lease runs out in {math.ceil(left)} s."
                )

    def _require_empty_target(self) -> None:
        target = self._target
        if target.select(Query(limit=1), bodies=False):
            raise QueuetyError(f"{target.location} is not empty: it has jobs.")
        for cell in target.scan_cells("", limit=1):
            raise QueuetyError(
                f'{target.location} is not empty: a worker or a program has stored "{cell.key}". '
                "Stop whatever uses the target, or choose a new one."
            )

    def _clear_target(self, stage: Stage) -> None:
        """Remove what an unfinished copy left. The source may have changed since."""
        target = self._target
        if target.select(Query(limit=1), bodies=False):
            advance = stage("Removing the unfinished copy", None)
            for page in job_pages(target):
                target.delete([row.id for row in page.rows])
                advance(len(page.rows))
        for cells in cell_pages(target):
            target.write_cells([Cell(cell.key, None) for cell in cells])


def _open(app: Queuety, url: str, *, may_create: bool) -> Driver:
    scheme, found, _ = url.partition("://")
    if not found or not scheme.replace("+", "").replace("_", "").replace("-", "").isalnum():
        # The text is left out, since it may hold a password.
        raise ConfigError("The URL has no scheme. Write sqlite:///new.db or postgresql://host/db.")
    factory = app.plugins.resolve("queuety_drivers", "database", scheme.partition("+")[0].lower())
    changes: dict[str, object] = {"url": url, "migrate": may_create}
    if url != app.settings.url:
        changes["password_provider"] = None  # Another server must not get this one's password.
    driver: Driver = factory(url, app.settings.model_copy(update=changes))
    return driver
