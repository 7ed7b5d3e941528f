"""The `[masking]` section."""

import contextlib
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from queuety_core import Section, Settings


def _between_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


_Words = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_between_commas)]


class MaskingSettings(Section):
    """More words that make a key secret, and whole keys that are not."""

    mask: _Words = Field(default_factory=list)
    unmask: _Words = Field(default_factory=list)


def words_in(settings: Settings | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return `mask` and `unmask`. What the pages hide in a payload, no error may repeat."""
    mask, unmask = list[str](), list[str]()
    for name in ("masking", "dashboard"):
        with contextlib.suppress(KeyError):  # Its plugin is disabled.
            section = settings.section(name) if settings else MaskingSettings()
            mask += section.mask
            unmask += section.unmask
    return tuple(mask), tuple(unmask)
