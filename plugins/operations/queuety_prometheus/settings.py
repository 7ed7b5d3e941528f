"""The `[prometheus]` section."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from queuety_core import Section


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a port's number, such as 9464")
    return value


class PrometheusSettings(Section):
    """Where metrics are served: on the dashboard, on a worker's port, or both."""

    dashboard: bool = False
    port: Annotated[int, Field(ge=0, le=65535), BeforeValidator(_not_a_switch)] | None = None
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    queue_metrics: bool = True
