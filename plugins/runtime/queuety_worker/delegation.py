"""Who prepares the jobs that are pushed by name in a supervisor, which must import no job."""

from collections.abc import Callable, Mapping
from typing import Any

from queuety_core import NewJob, PushOptions, Queuety


class Delegation:
    """An app's part. `prepare` is set while the app has a worker in this process."""

    def __init__(self, app: Queuety) -> None:
        self.prepare: Callable[[str, Mapping[str, Any] | None, PushOptions], NewJob] | None = None
