"""The `[otel]` section."""

from queuety_core import Section


class OtelSettings(Section):
    """Whether pushes and runs are traced."""

    enabled: bool = False
