"""The `[masking]` section."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from queuety_core import Section, Settings


def _between_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


_Words = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_between_commas)]


class MaskingSettings(Section):
    """More words that make a key secret, and whole keys that are not.

    Another plugin's section may extend it. Its words then count everywhere.
    """

    mask: _Words = Field(default_factory=list)
    unmask: _Words = Field(default_factory=list)


def words_in(settings: Settings | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return `mask` and `unmask`, gathered from every section that is a `MaskingSettings`."""
    ours = [s for s in (settings.sections if settings else ()) if isinstance(s, MaskingSettings)]
    return tuple(w for s in ours for w in s.mask), tuple(w for s in ours for w in s.unmask)
