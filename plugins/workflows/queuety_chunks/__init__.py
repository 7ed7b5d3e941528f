"""Hands many waiting jobs to one call."""

import sys
from typing import TYPE_CHECKING

from queuety_core import Channel, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_chunks.definitions import chunked
    from queuety_chunks.members import chunk_of
    from queuety_chunks.typed import ChunkedFunction
    from queuety_worker import Bundling

__all__ = ["ChunkedFunction", "chunk_of", "chunked"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {".definitions": ["chunked"], ".members": ["chunk_of"], ".typed": ["ChunkedFunction"]},
    )


@hookimpl(optionalhook=True)
def queuety_bundles() -> "dict[str, Bundling] | None":
    module = sys.modules.get("queuety_chunks.definitions")
    return module.bundlings if module else None


@hookimpl
def queuety_channels() -> dict[str, Channel]:
    from queuety_chunks.members import CHANNEL, store_members

    return {CHANNEL: Channel(store_members)}
