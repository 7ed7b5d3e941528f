"""The `[events]` section."""

from pydantic import Field

from queuety_core import Section


class EventsSettings(Section):
    """The cap on a job's events."""

    max_bytes: int = Field(10 * 2**20, ge=100, le=2**31 - 1)
