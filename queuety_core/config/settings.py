"""The settings, and the values that each allows."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from queuety_core.base.arguments import MAX_INT, as_name, as_seconds
from queuety_core.base.times import parse_seconds
from queuety_core.config.passwords import password_from
from queuety_core.config.plugins import PluginInfo
from queuety_core.model.extensions import SettingsSource

DEFAULT_URL = "sqlite:///queuety.db"


def scheme_of(url: str) -> str:
    """Return the name of the driver that a URL asks for."""
    return url.partition("://")[0].partition("+")[0].lower()


def _as_url(text: str) -> str:
    # A secret read from a file often ends in a line break, which would name another database.
    url = text.strip()
    if not re.match(r"[\w+-]+://", url):
        # The text is left out, since it may hold a password.
        raise ValueError("It has no scheme. Write sqlite:///jobs.db or postgresql://user@host/db")
    return url


def _as_function_name(text: str) -> str:
    if not re.fullmatch(r"[\w.]+:[\w.]+", text):
        raise ValueError('Name a function that returns the password, as "module:function"')
    return text


def as_list(value: Any) -> Any:
    """Read a list given as text, as variables are: JSON, or names between commas."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        try:
            return json.loads(value)
        except ValueError as error:
            raise ValueError(f"Text that starts with [ must be a JSON list ({error})") from None
    return [part.strip() for part in value.split(",") if part.strip()]


def _not_empty(names: list[str]) -> list[str]:
    if not names:
        raise ValueError("Name at least one, or leave the setting out")
    return names


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _as_seconds(value: Any) -> float:
    return as_seconds(parse_seconds(value, "it") if isinstance(value, str) else value, "it")


Names = Annotated[
    list[Annotated[str, AfterValidator(lambda name: as_name(name, "a name"))]],
    BeforeValidator(as_list),
    AfterValidator(lambda names: list(dict.fromkeys(names))),
]
SomeNames = Annotated[Names, AfterValidator(_not_empty)]
Seconds = Annotated[float, BeforeValidator(_as_seconds)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_as_number)]


class Section(BaseModel):
    """A base for a part of the config file: it is read-only, and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class WorkerSettings(Section):
    queues: SomeNames = ["default"]
    strict_order: bool = False
    processes: Annotated[Count, Field(le=1024)] | None = None
    threads: Annotated[Count, Field(le=4096)] = 1
    lease: Annotated[Seconds, Field(ge=0.5)] = 15
    shutdown_grace: Seconds = 25
    timeout: Annotated[Seconds, Field(gt=0)] | None = None
    neighbour_grace: Annotated[Seconds, Field(gt=0)] = 10
    max_jobs: Count | None = None
    max_memory_mb: Count | None = None
    poll_interval: Annotated[Seconds, Field(gt=0)] = 1
    log_format: Literal["text", "json"] = "text"

    @property
    def finds_queues(self) -> bool:
        """Whether no `queues` were given, so that those which jobs and plugins name are added."""
        return "queues" not in self.model_fields_set


class QueueSettings(Section):
    """One `[queue.NAME]` table: how many of the queue's jobs may run at once."""

    concurrency: Annotated[Count, Field(le=MAX_INT)] | None = None
    group_concurrency: Annotated[Count, Field(le=MAX_INT)] | None = None
    local_concurrency: Annotated[Count, Field(le=MAX_INT)] | None = None


class MiddlewareEntry(Section):
    """One `[[middleware]]` entry. Its other keys are the middleware's arguments."""

    model_config = ConfigDict(extra="allow")

    use: str
    jobs: SomeNames | None = None
    queues: SomeNames | None = None


class Settings(Section):
    """An app's settings. Plugins' sections are reached through `section`."""

    url: Annotated[str, Field(repr=False), AfterValidator(_as_url)] = DEFAULT_URL
    password_provider: Annotated[str, AfterValidator(_as_function_name)] | None = None
    imports: Names = []
    load_plugins: Names = []
    disable_plugins: Names = []
    migrate: bool = True
    retention: Annotated[Seconds, Field(gt=0)] = 7 * 86400
    max_payload_bytes: Count = 1024 * 1024
    worker: WorkerSettings = WorkerSettings()
    queue: dict[str, QueueSettings] = {}
    middleware: Annotated[list[MiddlewareEntry], BeforeValidator(as_list)] = []

    _file: Path | None = PrivateAttr(None)
    _source: SettingsSource | None = PrivateAttr(None)
    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _sections: dict[str, Any] = PrivateAttr(default_factory=dict)
    _broken: list[PluginInfo] = PrivateAttr(default_factory=list)
    """Plugins that have a section here or are under `load_plugins`, but could not be loaded."""

    @property
    def file(self) -> Path | None:
        """The config file that was read, if any."""
        return self._file

    @property
    def source(self) -> SettingsSource | None:
        """What a plugin gave instead of a config file, if any did."""
        return self._source

    @property
    def folder(self) -> Path:
        """Where relative paths and `imports` start."""
        return self._folder

    @property
    def sections(self) -> list[Any]:
        """The validated sections of all the plugins that are in use."""
        return [*self._sections.values()]

    def fresh_password(self) -> str | None:
        """Return the password for a new connection, or None without a `password_provider`."""
        return self.password_provider and password_from(self.password_provider, self._folder)

    def section(self, name: str) -> Any:
        """Return the validated section that a plugin claimed with `queuety_settings`."""
        return self._sections[name]
