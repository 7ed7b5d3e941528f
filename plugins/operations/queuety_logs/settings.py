"""The `[logs]` section."""

from typing import Literal

from pydantic import Field

from queuety_core import Section


class LogsSettings(Section):
    """Whether what jobs log is stored, and how much of it."""

    store: bool = False
    level: Literal["debug", "info", "warning", "error"] = "info"
    max_bytes: int = Field(2**20, ge=1000, le=100 * 2**20)
    """For each run."""
