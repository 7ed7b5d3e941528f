"""The app: the one front to pushing, reading and changing jobs. Other modules do the work."""

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from queuety_core.app.context import active_apps
from queuety_core.app.declared import Declared
from queuety_core.app.pushing import NO_ID_YET, patiently, with_callers_commit
from queuety_core.base.arguments import (
    Duration,
    as_id,
    as_key,
    as_name,
    as_seconds,
    storable,
)
from queuety_core.base.errors import ConfigError, InvalidArgument
from queuety_core.config.entry_points import provided_in_process
from queuety_core.config.files import Sources, find_sources, read_sources
from queuety_core.jobs import registry
from queuety_core.jobs.annotations import return_hint
from queuety_core.jobs.codec import Codec
from queuety_core.jobs.decorators import refuse_outer_decorators
from queuety_core.jobs.modules import import_modules
from queuety_core.jobs.preparer import Preparer, plugin_values
from queuety_core.model.extensions import AmbientTransaction, CallerConnection, Insert
from queuety_core.model.keys import PAUSED, is_internal_job
from queuety_core.model.messages import Channel, Opening, Request
from queuety_core.model.options import PushOptions
from queuety_core.model.outcomes import Outcome
from queuety_core.model.records import (
    Change,
    JobRecord,
    JobType,
    State,
)
from queuety_core.model.rows import PARKED, Cell, Claim, Grouping, JobRow, NewJob, Query
from queuety_core.model.stored_value import StoredValue
from queuety_core.protocols import Driver
from queuety_core.storage import job_actions, reports
from queuety_core.storage.cells import live_values, scan
from queuety_core.storage.database import Database
from queuety_core.storage.transaction import StoreTransaction, options_of
from queuety_core.storage.unit_of_work import ChangeHook, Keepers, UnitOfWork

if TYPE_CHECKING:
    from queuety_stubs.jobs import Pushing, Returning
    from queuety_stubs.names import AsyncQueuety, JobId, Streams

T = TypeVar("T")

_default: "Queuety | None" = None
_implicit: "Queuety | None" = None
"""The default app, if `ambient_app` had to build one that nobody asked for."""


class Transaction(StoreTransaction):
    """Cells and jobs, changed together or not at all.

    Reading a cell locks it until the end, even if it does not exist. To avoid deadlocks, read
    the cells that you need in one `get_many`. Keys that start with `queuety:` are the kernel's.
    """

    def __init__(self, app: "Queuety", unit: UnitOfWork) -> None:
        super().__init__(unit)
        self.app = app

    def part(self, make: Callable[["Transaction"], T]) -> T:
        """Return a plugin's own state for this transaction, built by `make` when first needed."""
        parts = self._unit.parts
        part: T = parts[make] if make in parts else parts.setdefault(make, make(self))
        return part

    def set(
        self, key: str, value: Any, *, expires_in: Duration | None = None, max_bytes: int = 0
    ) -> None:
        """Write a cell. The value is stored in its JSON form, or `PayloadError` is raised.

        A `StoredValue` is kept whole, for `StoredValue.from_cell`. `max_bytes` stands in for
        `max_payload_bytes`, for a value whose size is not the user's doing.
        """
        text = self.app.codec.cell_text(value, max_bytes or self.app.settings.max_payload_bytes)
        expiry = None if expires_in is None else self.now + as_seconds(expires_in, "expires_in")
        self._unit.cells.write(as_key(key), text, expiry)

    def push(
        self, job: Any, payload: Mapping[str, Any] | None = None, **options: Unpack[PushOptions]
    ) -> int:
        """Push a job, as `Queuety.push` does."""
        return self.insert([self.app.prepare(job, payload, **options)])[0]

    def insert(self, jobs: Sequence[NewJob]) -> list[int]:
        """Store jobs made by `Queuety.prepare`, and return their ids."""
        insert: Insert = self._unit.store.insert
        for name in sorted(options_of(jobs)):
            # Without its plugin the job is stored as it is, and waits for a worker that has it.
            if (option := self.app.plugins._options.get(name)) and option.around_push:
                insert = partial(_around, option.around_push, self, insert)
        return insert(jobs)

    def settle(self, runs: Sequence[tuple[Claim, Outcome]]) -> dict[int, State]:
        """Apply one outcome per job, with what is attached to it, and return the new states."""
        states, requests = super().settle(runs), defaultdict[str, list[Request]](list)
        for claim, outcome in runs:
            if outcome.attached and claim.id in states and claim.id not in self._unit.were_done:
                for channel, body in outcome.attached:
                    requests[channel].append(Request(claim, body, False, states[claim.id]))
        for channel, batch in requests.items():
            self.app.channels[channel].handle(self, batch)
        return states


def _around(
    step: Callable[..., list[int]], tx: Transaction, insert: Insert, jobs: Sequence[NewJob]
) -> list[int]:
    return step(tx, jobs, insert)


class Queuety(Declared):
    """A queue in one database. Any thread may use it.

    `settings` has the shape of the config file, and beats the file and the environment.
    `plugins` are objects with `@hookimpl` methods, for this process only.
    A pickled app is built again from the same settings, as they were read, without `plugins`.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        plugins: Collection[object] = (),
    ) -> None:
        overrides = {**(settings or {}), **({} if url is None else {"url": url})}
        if url is None or config:
            self._configure(find_sources(config, overrides), plugins)
        else:
            self._configure(read_sources(None, overrides), plugins)

    def _configure(self, sources: Sources, plugins: Collection[object] = ()) -> None:
        # This needs pydantic, which is slow to import, and `queuety --help` should not wait.
        from queuety_core.config.validation import load

        self.settings, self.plugins, self._sources = load(sources, plugins)
        factory = self._driver_factory(self.settings.url)

        def open_driver() -> Driver:
            source = None if "url" in self._sources.overrides else self.settings.source
            if url := source.redirect() if source else None:
                return self._driver_factory(url)(url, self.settings)
            return factory(self.settings.url, self.settings)

        self._database = Database(
            open_driver, self._call_hook, self._keepers, lambda: self.plugins.loaded
        )
        self._imported = False
        self._parts: dict[object, Any] = {}

    def __getstate__(self) -> Sources:
        return self._sources

    def __setstate__(self, sources: Sources) -> None:
        self._configure(sources)

    @property
    def driver(self) -> Driver:
        """The driver for the URL. Most programs never need it."""
        return self._database.driver

    @cached_property
    def codec(self) -> Codec:
        """Turns values into JSON and back. Most programs need only `encode` and `decode`."""
        codec: Codec = self.plugins.provided("codec").for_app(self)
        return codec

    @cached_property
    def aio(self) -> "AsyncQueuety":
        """The same methods, for asyncio."""
        aio: AsyncQueuety = self.plugins.provided("AsyncQueuety")(self)
        return aio

    @cached_property
    def streams(self) -> "Streams":
        """Reads what jobs have appended to their streams. Plugins build events and logs on it."""
        streams: Streams = self.plugins.provided("Streams")(self)
        return streams

    def part(self, make: Callable[[Self], T]) -> T:
        """Return a plugin's own state for this app, which `make` builds when it is first needed."""
        if make not in self._parts:
            self._parts.setdefault(make, make(self))
        part: T = self._parts[make]
        return part

    def set_default(self) -> Callable[[], None]:
        """Make this the app that `dispatch()` uses outside jobs and `with app:` blocks.

        Returns a function that puts the earlier default back.
        """
        global _default, _implicit
        earlier, _default = _default, self
        _implicit = None if _implicit is self else _implicit

        def restore() -> None:
            global _default
            _default = earlier

        return restore

    def close(self) -> None:
        """Release connections. The app reopens on its next use."""
        self.plugins.hook.queuety_app_closing(app=self)
        self._database.close()

    def __enter__(self) -> Self:
        active_apps.set((*active_apps.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        active_apps.set(active_apps.get()[:-1])
        self.close()

    # Pushing

    @overload
    def push(self, job: "Returning[Awaitable[T]]", **options: "Unpack[Pushing]") -> "JobId[T]": ...
    @overload
    def push(self, job: "Returning[T]", **options: "Unpack[Pushing]") -> "JobId[T]": ...
    @overload
    def push(
        self, job: Any, payload: Mapping[str, Any] | None = None, **options: "Unpack[Pushing]"
    ) -> "JobId[Any]": ...
    def push(
        self, job: Any, payload: Any = None, *, connection: Any = None, **options: Any
    ) -> "JobId[Any]":
        """Store a job object, or a class, function or name with a payload, and return its id."""
        return self._as_id(self._insert([self.prepare(job, payload, **options)], connection)[0])

    def push_many(
        self, jobs: Iterable[Any], *, connection: Any = None, **options: Unpack[PushOptions]
    ) -> "list[JobId[Any]]":
        """Store job objects, all or none, and return their ids in order."""
        if isinstance(jobs, str) or type(jobs) in registry.by_class:
            raise InvalidArgument("push_many takes a list of jobs. For a single job, use push.")
        ids = self._insert([*map(self._preparer(options).prepare, jobs)], connection)
        return [*map(self._as_id, ids)]

    def prepare(
        self, job: Any, payload: Mapping[str, Any] | None = None, **options: Unpack[PushOptions]
    ) -> NewJob:
        """Check and encode a job as `push` would, for `Transaction.insert`. Stores nothing."""
        if isinstance(job, str) and job not in registry.by_name:
            ask: Callable[..., NewJob | None] = self.plugins.hook.queuety_prepare
            if prepared := ask(app=self, name=job, payload=payload, options=options):
                return prepared
            with contextlib.suppress(ConfigError):  # Its class need not be within reach here.
                self.import_jobs()
        return self._preparer(options).prepare(job, payload)

    def preparer(self, **options: Unpack[PushOptions]) -> Callable[[Any], NewJob]:
        """Return a `prepare` for the job objects of one push, which checks the options once."""
        return self._preparer(options).prepare

    def insert(self, jobs: Sequence[NewJob], *, detached: bool = False) -> list[int]:
        """Store prepared jobs. If `detached`, join no transaction that the caller is inside."""
        if detached and options_of(jobs):
            return patiently(lambda it: self._transact(lambda tx: tx.insert(it), None), jobs)
        return (self._insert_plain if detached else self._insert)(list(jobs), None)

    def import_jobs(self) -> None:
        """Import the modules in the `imports` setting, which registers their jobs."""
        if not self._imported:
            offers = self.plugins.hook.queuety_before_imports(app=self)
            modules = [*self.settings.imports, *(name for offer in offers for name in offer)]
            import_modules(modules, self.settings.folder)
            self._imported = True

    def check(self) -> None:
        """Import the jobs, and raise unless they and the plugins are fit to run."""
        from queuety_core.config.validation import refuse_broken_plugins

        self.import_jobs()
        refuse_broken_plugins(self.settings)
        refuse_outer_decorators(self.settings.imports)
        for name, kind in sorted(registry.by_name.items()):
            plugin_values(self.plugins, name, kind.defaults, {})
        self.plugins._refuse_ignored_hooks(self.settings.imports)
        self.plugins.hook.queuety_check(app=self)

    def warnings(self, *, in_worker: bool = False) -> list[str]:
        """Return what works, but probably not as its author meant. Call `check` first."""
        found = self.plugins.hook.queuety_warnings(app=self, in_worker=in_worker)
        return [text for texts in found for text in texts]

    def job_names(self) -> list[str]:
        """Return the names of the jobs that this process knows, after `import_jobs`."""
        self.import_jobs()
        return sorted(name for name in registry.by_name if not is_internal_job(name))

    def job_type(self, job: str | Callable[..., Any]) -> JobType:
        """Describe a job by its name, class or `@job` function, or raise `UnknownJob`."""
        self.import_jobs()
        kind = registry.registration_named(job) if isinstance(job, str) else registry.kind_of(job)
        return JobType(kind.name, kind.defaults.queue, kind.fields.schema())

    def build(self, name: str, payload: StoredValue | Mapping[str, Any] | str) -> Any:
        """Make the job that a `JobRecord`'s name and `stored_payload`, or JSON, stand for."""
        self.import_jobs()
        if not isinstance(payload, StoredValue):
            payload = StoredValue(payload if isinstance(payload, str) else json.dumps(payload))
        return registry.registration_named(name).fields.decode(*payload, self.codec)

    def encode(
        self, value: Any, what: str = "The value", *, returned_by: Callable[..., Any] | None = None
    ) -> StoredValue:
        """Write a value so that `decode` gives it back as it is, or raise `PayloadError`.

        A model, a dataclass or an enum needs the return annotation of the function `returned_by`.
        """
        annotation = partial(return_hint, returned_by, {})
        return self.codec.encode_value(value, what, self.settings.max_payload_bytes, annotation)

    def decode(
        self,
        stored: StoredValue,
        what: str = "The value",
        *,
        returned_by: Callable[..., Any] | str | None = None,
    ) -> Any:
        """Return the value that was encoded, or that the job named `returned_by` returned.

        A model in the result of a job that this process does not know stays plain JSON.
        """
        if not isinstance(returned_by, str):
            return self.codec.decode_value(stored, what, partial(return_hint, returned_by, {}))
        if stored.marks and returned_by not in registry.by_name:
            with contextlib.suppress(ConfigError):
                self.import_jobs()
        kind = registry.by_name.get(returned_by)
        return self.codec.decode_value(stored, what, kind.return_type if kind else None)

    # Reading

    def get(self, id: int) -> JobRecord:
        """Return a job, or raise `JobNotFound`."""
        return job_actions.only(self.records(Query(ids=[as_id(id)])), id)

    # Changing

    def retry(self, id: int) -> None:
        """Make a failed, skipped or cancelled job pending again, with all of its attempts."""
        if not self._transact(lambda tx: tx.retry([as_id(id)]), None):
            raise job_actions.retry_refusal(self.driver, id)

    def run_now(self, id: int) -> None:
        """Make a job ready that is delayed, or is waiting for its next attempt."""
        if self._transact(lambda tx: tx.run_now([as_id(id)]), None):
            return
        if (row := job_actions.row_of(self.driver, id)).status in PARKED:
            raise job_actions.refusal(row, f"It does not wait for a time. {self.why(id)}")
        if row.status != "ready":
            raise job_actions.refusal(row, "Only a pending job can be made to run now.")

    def cancel(self, id: int) -> None:
        """End a pending job as cancelled, or have its worker stop a running one."""
        if not self.transact(lambda tx: tx.cancel([as_id(id)]), exclusive=True):
            raise job_actions.refusal(job_actions.row_of(self.driver, id), "It has already ended.")

    def delete(self, id: int) -> None:
        """Delete a job that is not running, with its history."""
        if not self.transact(lambda tx: tx.delete([as_id(id)]), exclusive=True):
            raise job_actions.refusal(job_actions.row_of(self.driver, id), "Cancel it first.")

    def pause(self, queue: str) -> None:
        """Stop all workers from claiming a queue's jobs. Pushes go on."""
        self.driver.write_cells([Cell(PAUSED + as_name(queue, "queue"), "true")])

    def resume(self, queue: str) -> None:
        """Undo `pause`."""
        self.driver.write_cells([Cell(PAUSED + as_name(queue, "queue"), None)])

    # Rows and cells, for plugins

    @property
    def is_shared(self) -> bool:
        """Whether other processes can reach the jobs. If not, a test may be moving the clock."""
        return self.driver.shared

    def now(self) -> float:
        """Return the database's time, in seconds since the epoch."""
        return self.driver.now()

    def select(self, query: Query, *, bodies: bool = False) -> list[JobRow]:
        """Return the matching jobs' rows. Without `bodies`, `payload` and `result` may be empty."""
        return self.driver.select(query, bodies=bodies)

    def records(self, query: Query) -> list[JobRecord]:
        """Return the matching jobs, with their payloads and history."""
        return reports.records_of(self.driver, query)

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        """Count the matching jobs per distinct value of the columns. Zeros are left out."""
        return self.driver.count(query, by)

    def read(self, key: str, default: Any = None) -> Any:
        """Return a cell's value without locking it."""
        return self.read_many([key]).get(key, default)

    def read_many(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the values of those of the cells that exist, without locking them."""
        wanted = [as_key(key) for key in keys]
        cells = self.driver.read_cells(wanted) if wanted else []
        return live_values(cells, self.now() if any(cell.expires_at for cell in cells) else 0)

    def scan(self, prefix: str, *, after: str = "", limit: int | None = None) -> dict[str, Any]:
        """Return cells by the start of their key, in key order."""
        return live_values(scan(self.driver, storable(prefix), storable(after), limit), 0)

    def transact(
        self,
        work: Callable[[Transaction], T],
        *,
        connection: Any = None,
        exclusive: bool = False,
        detached: bool = False,
    ) -> T:
        """Run `work` in a transaction and return its value. It may be called more than once.

        Make the transaction `exclusive` if it cancels or deletes jobs, since that can cascade.
        Such a one, or a `detached` one, joins no transaction that the caller is inside.
        """
        if not (exclusive or detached) and (ambient := self._ambient_transaction(connection)):
            connection = ambient.connection
        return self._transact(work, connection, exclusive)

    def transact_with(self, opening: Opening, work: Callable[[Transaction], T]) -> T:
        """Run `work` in a detached transaction that begins as a `Channel` has asked."""
        return self._database.transact_locking(*opening, lambda it: work(Transaction(self, it)))

    def is_kept(self, key: str | None) -> bool:
        """Whether a plugin's `Keeper` decides which of the jobs that wait for this key wake."""
        return key is not None and key.startswith(tuple(self._database.keepers))

    @cached_property
    def channels(self) -> dict[str, Channel]:
        """The plugins' channels, by name."""
        offers = self.plugins.hook.queuety_channels(app=self)
        return {name: channel for offer in offers for name, channel in offer.items()}

    def transact_or_defer(
        self, work: Callable[[Transaction], T], *, connection: Any = None
    ) -> T | None:
        """Run `work` as `transact` does, but never ahead of the caller's commit, as for a push.

        Inside a transaction on another database, return None, and run it after that commits.
        """

        def write(joined: Any) -> T:
            once = partial(self._transact, work)
            return patiently(once, None) if joined is None else once(joined)

        return with_callers_commit(write, self._ambient_transaction(connection), connection)

    def _transact(
        self, work: Callable[[Transaction], T], connection: Any, exclusive: bool = False
    ) -> T:
        connection = self._adapted(connection)
        return self._database.transact(
            lambda unit: work(Transaction(self, unit)), connection=connection, exclusive=exclusive
        )

    def _driver_factory(self, url: str) -> Callable[..., Driver]:
        from queuety_core.config.settings import scheme_of

        return self.plugins.resolve("queuety_drivers", "database", scheme_of(url))  # type: ignore[no-any-return]

    @cached_property
    def _text_filters(self) -> list[Any]:
        return list(self.plugins.hook.queuety_text_filter(app=self))

    def _keepers(self) -> Keepers:
        def keeper(make: Callable[[Transaction], T], unit: UnitOfWork) -> T:
            return Transaction(self, unit).part(make)

        offers = self.plugins.hook.queuety_keepers(app=self)
        return {prefix: partial(keeper, make) for it in offers for prefix, make in it.items()}

    def _call_hook(self, unit: UnitOfWork, hook: ChangeHook, changes: list[Change]) -> Any:
        return self.plugins._call(hook, tx=Transaction(self, unit), jobs=changes)

    def _insert(self, jobs: list[NewJob], connection: Any) -> list[int]:
        if names := options_of(jobs):
            if len(jobs) == 1 and connection is None and (id := self._push_alone(jobs[0], names)):
                return [id]
            ids = self.transact_or_defer(lambda tx: tx.insert(jobs), connection=connection)
        elif ambient := self._ambient_transaction(connection):
            ids = with_callers_commit(partial(self._insert_plain, jobs), ambient, None)
        else:
            return self._insert_plain(jobs, connection)
        return [NO_ID_YET] * len(jobs) if ids is None else ids

    def _insert_plain(self, jobs: list[NewJob], connection: Any) -> list[int]:
        if connection is None:
            insert: Insert = self.part(provided_in_process("Pushes")).insert
            return patiently(insert, jobs)
        with self.driver.transaction(connection=self._adapted(connection)) as store:
            return store.insert(jobs)

    def _push_alone(self, job: NewJob, names: Collection[str]) -> int | None:
        """Take an option's short cut, if no other option and no caller needs a transaction."""
        known = self.plugins._options
        steps = [known[name] for name in names if name in known and known[name].around_push]
        if len(steps) == 1 and steps[0].push_alone and not self._ambient_transaction(None):
            return patiently(partial(steps[0].push_alone, self.driver), job)
        return None

    def _adapted(self, given: Any) -> Any:
        """A connection that no plugin knows is left to the driver, to take or refuse."""
        if given is None or isinstance(given, CallerConnection):
            return given
        return self.plugins.hook.queuety_connection(connection=given) or given

    def _ambient_transaction(self, connection: Any) -> AmbientTransaction | None:
        return self._find_ambient() if connection is None and self._find_ambient else None

    @cached_property
    def _find_ambient(self) -> Callable[[], AmbientTransaction | None] | None:
        return self.plugins.hook.queuety_ambient_transaction(app=self)  # type: ignore[no-any-return]

    def _preparer(self, options: PushOptions) -> Preparer:
        if not options and not self._stampers:
            return self._plain_preparer
        return self._new_preparer(options)

    def _new_preparer(self, options: PushOptions) -> Preparer:
        limit = self.settings.max_payload_bytes
        return Preparer(options, limit, self._stampers, self.plugins, self.codec)

    @cached_property
    def _as_id(self) -> "Callable[[int], JobId[Any]]":
        return provided_in_process("JobId").class_for(self)  # type: ignore[no-any-return]

    @cached_property
    def _plain_preparer(self) -> Preparer:
        return self._new_preparer({})

    @cached_property
    def _stampers(self) -> list[Callable[[str, str], Mapping[str, Any]]]:
        return list(self.plugins.hook.queuety_push_meta(app=self))


def ambient_app() -> Queuety:
    """Return the app that `dispatch()` would use here, or raise if there is none."""
    global _default, _implicit
    apps: tuple[Queuety, ...] = active_apps.get()
    if apps:
        return apps[-1]
    if _default is None:
        app = Queuety()
        if not (app.settings.file or app.settings.source or os.environ.get("QUEUETY_URL")):
            raise ConfigError(
                "dispatch() has no app. Add a queuety.toml, set QUEUETY_URL, or call "
                "Queuety(url).set_default() at start-up."
            )
        _default = _implicit = app
    if _default is _implicit:
        _default.plugins.hook.queuety_implicit_app(app=_default)
    return _default
