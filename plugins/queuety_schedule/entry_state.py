"""What the workers remember about an entry, in one cell under its name."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Mark:
    timetable: str | None = None
    """The timetable that the most recently started worker had. None until one has seen it."""
    handled_until: float = 0.0
    """No tick up to this time is still to be pushed."""
    last_job: int | None = None

    @classmethod
    def of(cls, stored: dict[str, Any] | None) -> Self:
        """Read a cell, passing over what a later release may have added."""
        return cls(**{k: v for k, v in (stored or {}).items() if k in cls.__annotations__})


def key_of(name: str) -> str:
    return f"schedule:{name}"
