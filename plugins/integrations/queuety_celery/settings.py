"""The `[celery]` section."""

from typing import Literal

from pydantic import model_validator

from queuety_core import Section


class CelerySettings(Section):
    app: str | None = None
    """As for `celery -A`. Without it, a worker runs no task."""
    node: str = "celery@%h"
    """As for `celery worker -n`."""
    beat: bool = False
    priority: Literal["high-first", "low-first"] = "high-first"
    redeliver: bool = False
    transactional: bool = False

    @model_validator(mode="after")
    def _beat_needs_app(self) -> "CelerySettings":
        if self.beat and not self.app:
            raise ValueError('beat needs the application, as in app = "proj.celery:app"')
        return self
