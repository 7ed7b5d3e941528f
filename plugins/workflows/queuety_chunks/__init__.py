"""Hands many waiting jobs to one call."""

import sys
from functools import partial
from typing import TYPE_CHECKING

from queuety_core import Channel, JobRecord, Queuety, hookimpl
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
def queuety_bundles(app: Queuety) -> "dict[str, Bundling] | None":
    if not (module := sys.modules.get("queuety_chunks.definitions")):
        return None
    return {
        name: each._replace(run=partial(each.run, timeout=app.settings.worker.timeout))
        for name, each in module.bundlings.items()
    }


@hookimpl
def queuety_channels() -> dict[str, Channel]:
    from queuety_chunks.members import CHANNEL, store_members

    return {CHANNEL: Channel(store_members)}


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_chunks.members import chunk_of
    from queuety_dashboard import Page

    ids = chunk_of(app, job.id) if job.started_at or job.history else []
    return Page("queuety_chunks:chunk.html", {"ids": ids}) if ids else None
