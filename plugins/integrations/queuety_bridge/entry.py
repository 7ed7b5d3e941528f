"""The settings that every bridge has, and the checks of them."""

import importlib.util
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from queuety_core import ConfigError, Queuety, QueuetyError, Seconds, Section, as_name, one_line

Name = Annotated[str, AfterValidator(lambda name: as_name(name, "a name"))]


class BridgeEntry(Section):
    """One entry of a bridge's section. Without a `job`, it is only for publishing."""

    job: Name | None = None
    remember: Annotated[Seconds, Field(gt=0, le=366 * 86400)] = 7 * 86400

    @property
    def label(self) -> str:
        """A short name for logs and `health`."""
        raise NotImplementedError

    @property
    def location(self) -> str:
        """Which queue of which broker this is. Never holds a password."""
        raise NotImplementedError

    @property
    def identity(self) -> str:
        """What a message's id is remembered under."""
        return self.location


def check_entries(app: Queuety, entries: Sequence[BridgeEntry], section: str, library: str) -> None:
    """Raise `ConfigError` for a missing library or job. Each section has an extra of its name."""
    if not importlib.util.find_spec(library):
        raise ConfigError(
            f'[[{section}]] needs {library}. Install Queuety with its "{section}" extra, or run: '
            f"pip install {library}"
        )
    for number, entry in enumerate(entries, 1):
        try:
            if entry.job:
                app.job_type(entry.job)
        except QueuetyError as error:
            where = f"{app.settings.file or 'The settings'}: [[{section}]] number {number}"
            raise ConfigError(one_line(f"{where}: {error}")) from None
