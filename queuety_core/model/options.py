"""The options of a job's class and of a push."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum
from typing import TYPE_CHECKING, Any, TypedDict
from uuid import UUID

from queuety_core.base.arguments import MAX_INT, Duration, as_integer, as_name
from queuety_core.model.backoff import Backoff, check_backoff

DEFAULT_MAX_ATTEMPTS = 5


if TYPE_CHECKING:
    from queuety_stubs.options import PluginOptions
else:

    class PluginOptions(TypedDict):
        """Plugins declare their options at run time, which a type checker cannot see."""


class JobOptions(PluginOptions, total=False):
    """The class keywords of a `Dispatchable`, and the arguments of `@job`."""

    name: str
    queue: str
    priority: int
    max_attempts: int
    backoff: Backoff
    group_by: str | None


class PushOptions(PluginOptions, total=False):
    """The options of a push. One that is absent or None is taken from the job's class."""

    queue: str | None
    delay: Duration | None
    at: datetime | None
    priority: int | None
    max_attempts: int | None
    meta: Mapping[str, Any] | None
    group: str | int | UUID | None


@dataclass(frozen=True)
class WithOptions:
    """A job object with options of its own, which beat those of the push that it is part of."""

    _job: Any
    _options: dict[str, Any]


@dataclass(frozen=True)
class Defaults:
    """A job's checked options."""

    queue: str = "default"
    priority: int = 0
    max_attempts: int | None = None
    backoff: Backoff | None = None
    group_by: str | None = None
    plugin_options: Mapping[str, Any] = field(default_factory=dict)
    """As they were given. Only an app knows its plugins, so it checks them at the first use."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "queue", as_name(self.queue, "queue"))
        as_integer(self.priority, "priority", least=-MAX_INT)
        if self.max_attempts is not None:
            as_integer(self.max_attempts, "max_attempts")
        if self.backoff is not None:
            check_backoff(self.backoff)
        if self.group_by is not None:
            as_name(self.group_by, "group_by")

    def overlaid(self, given: Mapping[str, Any]) -> "Defaults":
        """Return a base's options with a class's own laid over them. `name` is not inherited."""
        ours = JobOptions.__annotations__
        changes = {name: value for name, value in given.items() if name in ours and name != "name"}
        theirs = {name: value for name, value in given.items() if name not in ours}
        return replace(self, **changes, plugin_options={**self.plugin_options, **theirs})


def as_group(value: object, what: str) -> str:
    """Return a group's name. Tenants are often known by a number or a UUID, so those will do."""
    value = value.value if isinstance(value, Enum) else value
    is_id = isinstance(value, int | UUID) and not isinstance(value, bool)
    return as_name(str(value) if is_id else value, what)  # type: ignore[arg-type]
