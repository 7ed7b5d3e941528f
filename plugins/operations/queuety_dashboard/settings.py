"""The `[dashboard]` section."""

from typing import Annotated

from pydantic import Field

from queuety_masking import MaskingSettings


class DashboardSettings(MaskingSettings):
    """Where the dashboard listens, who may use it, and what it hides."""

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    token: Annotated[str | None, Field(min_length=16, repr=False)] = None
    push_token: Annotated[str | None, Field(min_length=16, repr=False)] = None
    read_only: bool = False
