"""The `[mysql]` section."""

from typing import Annotated

from pydantic import Field

from queuety_core import Seconds, Section


class MysqlSettings(Section):
    """How connections are used, and whether the server may lose jobs."""

    pool_size: Annotated[int, Field(ge=2, le=1000)] = 4
    listen_interval: Annotated[Seconds, Field(ge=0.001, le=3600)] = 0.02
    accept_loss: bool = False
