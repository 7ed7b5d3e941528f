"""How a Python value becomes JSON with marks, and the same value again. It needs pydantic."""

from typing import TYPE_CHECKING

from queuety_core import Codec, hookimpl

__all__: list[str] = []

if TYPE_CHECKING:
    from queuety_codec import provider

    _fits_the_protocol: Codec = provider


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {"codec": "queuety_codec.provider"}
