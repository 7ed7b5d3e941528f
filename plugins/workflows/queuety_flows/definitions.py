"""Chain, Batch and Graph: descriptions of work, which store nothing until they are dispatched."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, TypedDict, Unpack
from uuid import UUID

from queuety_core import Duration, InvalidArgument, NewJob, Queuety, ambient_app, as_name
from queuety_flows.parts import Kind, Role

MAX_MEMBERS = 250_000


class CommonOptions(TypedDict, total=False):
    """`unique` is the flow's. The others go to each of its members and callbacks."""

    unique: bool | str | None
    queue: str | None
    priority: int | None
    max_attempts: int | None
    meta: Mapping[str, Any] | None
    group: str | int | UUID | None


class FlowOptions(CommonOptions, total=False):
    """The options of `dispatch`. Those that plugins declare go to members only."""

    expires: Duration | datetime | None
    sequence: str | int | UUID | None


class Flow:
    """What `Chain`, `Batch` and `Graph` share. A flow can be dispatched any number of times."""

    _kind: ClassVar[Kind]

    def __init__(
        self, members: Iterable[Any], then: Any, catch: Any, always: Any, name: str | None
    ) -> None:
        self._members = list(itertools.islice(members, MAX_MEMBERS + 1))
        check_count(len(self._members))
        self._name = None if name is None else as_name(name, "name")
        given: dict[Role, Any] = {"then": then, "catch": catch, "always": always}
        self._callbacks = {role: job for role, job in given.items() if job is not None}
        for role, job in self._callbacks.items():
            if isinstance(job, Flow | list | tuple) and not isinstance(job, NewJob):
                raise InvalidArgument(
                    f"{role} must be one job, not a {type(job).__name__}. "
                    "That job can dispatch a flow of its own."
                )

    def dispatch(
        self, *, app: Queuety | None = None, connection: Any = None, **options: Unpack[FlowOptions]
    ) -> str:
        """Store the whole flow or none of it, and return its id.

        The id is empty while the flow waits for the caller's commit on another database.
        """
        from queuety_flows.plan import Plan

        app = app or ambient_app()
        return app.transact_or_defer(Plan(app, self, options).store, connection=connection) or ""

    async def dispatch_async(
        self, *, app: Queuety | None = None, connection: Any = None, **options: Unpack[FlowOptions]
    ) -> str:
        """Dispatch without blocking the event loop. `connection` may be an async one."""
        from queuety_flows.plan import Plan

        app = app or ambient_app()
        plan = await app.aio.call(Plan, app, self, options)
        return await app.aio.transact(plan.store, connection=connection)

    def _after(self, index: int) -> Sequence[int]:
        """Return the members that a member waits for."""
        return ()


class Chain(Flow):
    """Members that run one after another."""

    _kind = "chain"

    def __init__(
        self,
        *members: Any,
        then: Any = None,
        catch: Any = None,
        always: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(members, then, catch, always, name)

    def _after(self, index: int) -> Sequence[int]:
        return (index - 1,) if index else ()


class Batch(Flow):
    """Members that run side by side."""

    _kind = "batch"

    def __init__(
        self,
        members: Iterable[Any],
        *,
        then: Any = None,
        catch: Any = None,
        always: Any = None,
        name: str | None = None,
    ) -> None:
        is_one = isinstance(members, str | Mapping) or hasattr(members, "handle")
        if is_one or not isinstance(members, Iterable):
            raise InvalidArgument(
                f"Batch takes a list of jobs or flows, not a {type(members).__name__}."
            )
        super().__init__(members, then, catch, always, name)


@dataclass(frozen=True)
class Node:
    """A member of a graph, to name in the `after` of later members."""

    _graph: "Graph" = field(repr=False)
    _index: int


class Graph(Flow):
    """Members that each wait for any earlier ones, so there can be no cycle."""

    _kind = "graph"

    def __init__(
        self, *, then: Any = None, catch: Any = None, always: Any = None, name: str | None = None
    ) -> None:
        super().__init__((), then, catch, always, name)
        self._links: list[list[int]] = []

    def add(self, member: Any, *, after: Node | Iterable[Node] = ()) -> Node:
        """Add a job or flow that starts once all of `after` have succeeded."""
        nodes = list(after) if isinstance(after, Iterable) else [after]
        if not all(isinstance(node, Node) and node._graph is self for node in nodes):
            raise InvalidArgument("after takes what this same graph's add() returned.")
        self._members.append(member)
        self._links.append(list(dict.fromkeys(node._index for node in nodes)))
        return Node(self, len(self._members) - 1)

    def _after(self, index: int) -> Sequence[int]:
        return self._links[index]


def check_count(members: int) -> None:
    if members > MAX_MEMBERS:
        raise InvalidArgument(
            f"A flow has at most {MAX_MEMBERS:,} members. Split it, or give each job more work."
        )
