"""The `[dashboard]` section."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from queuety_core import Section


def _between_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


_Words = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_between_commas)]


class DashboardSettings(Section):
    """Where the dashboard listens, who may use it, and what it hides."""

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    token: Annotated[str | None, Field(min_length=16, repr=False)] = None
    push_token: Annotated[str | None, Field(min_length=16, repr=False)] = None
    read_only: bool = False
    mask: _Words = Field(default_factory=list)
    unmask: _Words = Field(default_factory=list)
