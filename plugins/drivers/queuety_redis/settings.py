"""The `[redis]` section."""

from typing import Annotated

from pydantic import Field

from queuety_core import Seconds, Section


class RedisSettings(Section):
    """The keys' names, how long one client may keep others waiting, and what may be lost."""

    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,50}$")] = "queuety"
    lock_lease: Annotated[Seconds, Field(ge=0.05, le=20)] | None = None
    accept_loss: bool = False
    max_flow_members: Annotated[int, Field(ge=1)] = 25_000
