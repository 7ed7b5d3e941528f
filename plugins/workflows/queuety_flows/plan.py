"""Checks and lays out a flow before any transaction begins, and then stores it."""

import functools
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from queuety_core import (
    ConfigError,
    Driver,
    InvalidArgument,
    NewJob,
    Queuety,
    StoredValue,
    Transaction,
    as_name,
    suggestion,
)
from queuety_flows.definitions import CommonOptions, Flow, FlowOptions, check_count
from queuety_flows.job_updates import apply, with_flow_meta, with_meta
from queuety_flows.meta_keys import FLOW, PART
from queuety_flows.part_store import PartStore, chunk_size, chunks
from queuety_flows.parts import (
    ANY_SIZE,
    LINKS_PER_CELL,
    PLUGIN,
    UNIQUE,
    WAITS_FOR,
    Part,
    Side,
    callback_key,
    describe,
    link_keys,
    new_id,
    part_id_in,
    part_key,
    waiting_on,
)
from queuety_flows.rules import Ending, Propagation

MAX_LINKS = 1_000_000
MAX_DEPTH = 100


class _PlannedJob(NamedTuple):
    """A member's row, before the flow has an id to put in it."""

    number: int
    row: NewJob
    dependent: int
    """The part whose turn the job waits for: itself or a group around it. 0 if it can start."""


class Owner(NamedTuple):
    """What `OwnedFlow` adds to a dispatch."""

    key: str
    meta: Mapping[str, Any]
    needs: Sequence[str]
    job: int


class Plan:
    """One dispatch of a flow: its parts, jobs, links and callbacks, ready to be stored."""

    def __init__(
        self, app: Queuety, flow: Flow, options: FlowOptions, owner: Owner | None = None
    ) -> None:
        _check_option_names(app, options)
        unique = options.get("unique")
        key = None if unique is None or isinstance(unique, bool) else as_name(unique, "unique")
        _check_plugin(app)
        _check_size(flow, app.driver)
        self._app = app
        self._options: dict[str, Any] = {k: v for k, v in options.items() if k != "unique"}
        if unique is True:
            self._options["unique"] = True  # The members' keys then tell this flow from others.
        # A `catch` that expired with the members could not report that they had.
        common = CommonOptions.__annotations__
        self._for_members = _preparer(app, self._options)
        self._for_callbacks = _preparer(
            app, {k: v for k, v in self._options.items() if k in common}
        )
        self._owner = owner
        self._needs = [PLUGIN, *(owner.needs if owner else ())]
        self._with_needs: dict[str | None, str | None] = {}
        self._digest = hashlib.sha256() if unique is True else None
        self._parts = [
            Part("", 0, is_read=True, owner=owner.key, owner_job=owner.job)
            if owner
            else Part("", 0)
        ]
        self._jobs: list[_PlannedJob] = []
        self._links: dict[tuple[int, Side], list[int]] = defaultdict(list)
        self._callbacks: dict[tuple[int, str], NewJob] = {}
        self._lay_out(self._parts[0], flow, dependent=0)
        self._key = self._digest.hexdigest() if self._digest else key

    def store(self, tx: Transaction) -> str:
        """Store the flow. This changes nothing of the plan, as a transaction may be repeated."""
        if self._key and (holder := _unique_key_holder(tx, UNIQUE + self._key)):
            return holder
        flow = _unused_id(tx)
        parts = [Part(**vars(part)) for part in self._parts]
        for part in parts:
            part.flow = flow
        root = parts[0]
        root.parts, root.stored = len(parts), len(self._jobs) + bool(root.owner)
        root.unique, root.created_at = self._key, tx.now
        if self._key:
            tx.set(UNIQUE + self._key, flow)
        self._insert_jobs(tx, parts)
        store = PartStore.locking(tx)
        store.add(parts)
        self._store_links_and_callbacks(tx, parts, None)
        empty = [p for p in parts if p.kind != "job" and not p.size and not p.unmet]
        apply(tx, store, Propagation(store).end(Ending(part, "done") for part in empty))
        if root.stored:
            store.save(tx)
        else:  # Cells go with the flow's last job. This flow has none, so they must expire.
            self._store_links_and_callbacks(tx, parts, self._app.settings.retention)
            store.save(tx, expires_in=self._app.settings.retention)
        return flow

    def _lay_out(self, group: Part, flow: Flow, dependent: int) -> None:
        group.kind, group.name = flow._kind, flow._name
        group.first, group.size = len(self._parts), len(flow._members)
        group.open = group.size
        group.callbacks = dict.fromkeys(flow._callbacks) or None
        self._add_to_digest(group.kind, group.size, *flow._callbacks)
        for role, job in flow._callbacks.items():
            self._callbacks[group.number, role] = self._prepare(job, self._for_callbacks)
        members = [Part("", number, parent=group.number) for number in group.members]
        self._parts += members
        for index, part in enumerate(members):
            self._link(group, part, [members[earlier] for earlier in flow._after(index)])
        for index, (part, member) in enumerate(zip(members, flow._members, strict=True)):
            part.is_read = bool(part.before or group.is_read or group.callbacks)
            if part.after:
                part.awaits = _listed((members[i] for i in flow._after(index)[:3]), part.after)
            if isinstance(member, Flow):
                self._lay_out(part, member, part.number if part.after else dependent)
            else:
                self._add_job(part, member, part.number if part.after else dependent)
            group.jobs += 1 if part.kind == "job" else part.jobs

    def _link(self, group: Part, part: Part, earlier: list[Part]) -> None:
        part.after = len(earlier)
        part.unmet = part.after or int(group.unmet > 0)
        for other in earlier:
            other.before += 1
            self._add_to_digest(other.number, part.number)
            if group.kind == "graph":
                self._links[part.number, "after"].append(other.number)
                self._links[other.number, "before"].append(part.number)

    def _add_job(self, part: Part, member: Any, dependent: int) -> None:
        job = self._prepare(member, self._for_members)
        if dependent and job.status != "ready":
            raise InvalidArgument(
                f"{job.name} waits for other members, so it cannot also have a delay. "
                "It can raise Defer when its turn comes."
            )
        part.name = job.name
        self._jobs.append(_PlannedJob(part.number, job, dependent))

    def _prepare(self, member: Any, prepare: Callable[[Any], NewJob]) -> NewJob:
        if isinstance(member, NewJob):
            job = member.in_group(self._group) if self._group and not member.group else member
        elif isinstance(member, list | tuple | Iterator) or member is None:
            raise InvalidArgument(
                f"A flow's member is a job or a flow, not a {type(member).__name__}. "
                "For several jobs, write Chain(*jobs) or Batch(jobs)."
            )
        else:
            job = prepare(member)
        if self._digest:
            self._add_to_digest(*self._identity(job, was_prepared=isinstance(member, NewJob)))
        _check_meta(job)
        if self._owner:
            job = with_meta(job, self._owner.meta)
        job = self._without_key(job) if job.unique_key else job
        # Most members have the same options, or none, so each text is rewritten only once.
        if job.options_json not in self._with_needs:
            self._with_needs[job.options_json] = job.needing(*self._needs).options_json
        return job._replace(options_json=self._with_needs[job.options_json])

    def _identity(self, job: NewJob, *, was_prepared: bool) -> list[object]:
        """Return what stands for a job's name and payload, whatever its own `unique` says."""
        if job.unique_key and not was_prepared and job.options.get("unique") is True:
            return [job.unique_key.rpartition(":")[2]]  # The key ends with their fingerprint.
        marks = self._app.codec.comparable_marks(StoredValue(job.payload, job.payload_marks))
        return [job.name, job.payload, *filter(None, [marks])]

    @functools.cached_property
    def _group(self) -> str | None:
        """The name that a push makes of the option `group`, which may be a number or a UUID."""
        group = self._options.get("group")
        group = group.value if isinstance(group, Enum) else group
        return None if group is None else str(group)

    def _without_key(self, job: NewJob) -> NewJob:
        """With a unique key, the insert could return an existing job, which is not in this flow."""
        job = job._replace(unique_key=None, unique_until_started=False)
        job = job.with_options({k: v for k, v in job.options.items() if k != "unique"})
        # An option may need the key. For a callback, the insert would find that out too late.
        for name in job.options:
            if check := self._checks.get(name):
                check(job)
        return job

    @functools.cached_property
    def _checks(self) -> dict[str, Callable[[NewJob], None] | None]:
        plugins, hook = self._app.plugins, "queuety_options"
        return {name: plugins.resolve(hook, "option", name).check for name in plugins.offered(hook)}

    def _add_to_digest(self, *facts: object) -> None:
        """Add to what tells this flow from others under `unique=True`."""
        if self._digest:
            self._digest.update(json.dumps(facts).encode())

    def _insert_size(self) -> int:
        """Return how many jobs to insert at once, so that large ones make no huge statement."""
        largest = max((len(j.row.payload) + len(j.row.meta or "") for j in self._jobs), default=0)
        return chunk_size(largest)

    def _insert_jobs(self, tx: Transaction, parts: list[Part]) -> None:
        for chunk in chunks(self._jobs, self._insert_size()):
            rows = [_row_of(planned, parts) for planned in chunk]
            for (number, _, _), job_id in zip(chunk, tx.insert(rows), strict=True):
                parts[number].job = job_id

    def _store_links_and_callbacks(
        self, tx: Transaction, parts: list[Part], expires_in: float | None
    ) -> None:
        write = functools.partial(tx.set, expires_in=expires_in, max_bytes=ANY_SIZE)
        for (number, side), links in self._links.items():
            for page, key in enumerate(link_keys(parts[number], side)):
                start = page * LINKS_PER_CELL
                write(key, links[start : start + LINKS_PER_CELL])
        for (number, role), job in self._callbacks.items():
            write(callback_key(parts[number], role), job._asdict())


def _preparer(app: Queuety, options: Mapping[str, Any]) -> Callable[[Any], NewJob]:
    prepare = app.preparer(**options)
    return lambda job: app.prepare(job, **options) if isinstance(job, str) else prepare(job)


def _row_of(planned: _PlannedJob, parts: list[Part]) -> NewJob:
    job = with_flow_meta(planned.row, parts[planned.number])
    if not planned.dependent:
        return job
    return job.parked(*waiting_on(parts[planned.dependent]), waits_for=WAITS_FOR)


def _unused_id(tx: Transaction) -> str:
    """One microsecond has 4,096 ids, and a test's clock may stand still, so move on at a clash."""
    moment = tx.now
    while tx.get(part_key(flow := new_id(moment), 0)):
        moment += 1e-6
    return flow


def _check_option_names(app: Queuety, options: FlowOptions) -> None:
    if others := options.keys() - CommonOptions.__annotations__.keys():
        known = [*CommonOptions.__annotations__, *app.plugins.offered("queuety_options")]
        for name in others.difference(known):
            raise InvalidArgument(f'A flow has no option "{name}".{suggestion(name, known)}')


def _check_plugin(app: Queuety) -> None:
    if PLUGIN not in app.plugins.loaded:
        raise ConfigError(
            f'Without the plugin "flows", no flow would ever move on.{app.plugins.absences()}'
        )


def _check_meta(job: NewJob) -> None:
    """Refuse to overwrite a user's value. A copy of another member's `meta` is harmless."""
    meta = json.loads(job.meta) if job.meta else {}
    if (FLOW in meta or PART in meta) and not part_id_in(meta):
        raise InvalidArgument(
            f'A flow sets "{FLOW}" and "{PART}" in the meta of {job.name}. Use another key.'
        )


def _check_size(flow: Flow, driver: Driver) -> None:
    """Refuse a flow past a limit, before the slow work of encoding its jobs."""
    members = links = 0
    level = [flow]
    for _ in range(MAX_DEPTH):
        members += sum(len(group._members) for group in level)
        check_count(members)
        if driver.max_batch is not None and members > driver.max_batch:
            raise InvalidArgument(
                f"A flow on {driver.location} has at most {driver.max_batch:,} members, since the "
                "server does nothing else while it stores one. Split it into smaller flows."
            )
        links += sum(len(group._after(i)) for group in level for i in range(len(group._members)))
        if links > MAX_LINKS:
            raise InvalidArgument(
                f"A flow has at most {MAX_LINKS:,} links. Where many members wait for many, "
                "put the earlier ones in a Batch and wait for that."
            )
        level = [member for group in level for member in group._members if isinstance(member, Flow)]
    if level:
        raise InvalidArgument(
            f"Flows nest at most {MAX_DEPTH} deep, and none may contain itself. "
            "Write a long chain as one Chain(*jobs)."
        )


def _unique_key_holder(tx: Transaction, key: str) -> str | None:
    # `get` locks the key until the caller's transaction ends, which would hold up the worker that
    # is ending the flow that has it. So look without a lock first.
    holder: str | None = tx.peek(key) or tx.get(key)
    return holder


def _listed(first: Iterable[Part], count: int) -> str:
    names = [*map(describe, first)]
    if count > len(names):
        names.append(f"{count - len(names):,} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
