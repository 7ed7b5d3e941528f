"""The options that the bundled plugins declare through `queuety_options`."""

from datetime import datetime, timedelta
from typing import Literal, TypedDict
from uuid import UUID

class PluginOptions(TypedDict, total=False):
    unique: bool | str | None
    unique_until: Literal["ended", "started"] | None
    debounce: float | timedelta | None
    debounce_max: float | timedelta | None
    expires: float | timedelta | datetime | None
    sequence: str | int | UUID | None
    sequence_by: str | None
