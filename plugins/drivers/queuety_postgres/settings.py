"""The `[postgres]` section."""

from typing import Annotated

from pydantic import Field

from queuety_core import Section


class PostgresSettings(Section):
    """Where the tables are, and how connections are used."""

    schema_name: Annotated[str | None, Field(alias="schema", pattern=r"^[A-Za-z0-9_]{1,50}$")] = (
        None
    )
    notify: bool = True
    accept_loss: bool = False
    pool_size: Annotated[int, Field(ge=2, le=1000)] = 4
