"""The worker: a supervisor that runs no job, and the runner processes that it feeds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from queuety_core import Channel, NewJob, PushOptions, Queuety, hookimpl
from queuety_lazy import lazy_names
from queuety_worker import hookspecs
from queuety_worker.bundles import Bundling
from queuety_worker.delegation import Delegation
from queuety_worker.hookspecs import Companion

if TYPE_CHECKING:
    from queuety_worker.job_thread import RunnerHost

__all__ = ["Bundling", "Companion", "RunnerHost"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, {".job_thread": ["RunnerHost"]})


@hookimpl
def queuety_hookspecs() -> list[object]:
    return [hookspecs]


@hookimpl
def queuety_prepare(
    app: Queuety, name: str, payload: Mapping[str, Any] | None, options: PushOptions
) -> NewJob | None:
    prepare = app.part(Delegation).prepare
    return prepare(name, payload, options) if prepare else None


@hookimpl
def queuety_channels() -> dict[str, Channel]:
    from queuety_worker.recall import CHANNEL, wake_company

    return {CHANNEL: Channel(wake_company)}


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {
        "Queuety.process_next": "queuety_worker.inline:process_next",
        "process_task": "queuety_worker.inline:process_task",
        "Worker": "queuety_worker.supervisor:Worker",
        "rehearse_worker": "queuety_worker.rehearsal:rehearse",
    }


# Scripts rely on these names, so another plugin's command must not displace one.
@hookimpl(tryfirst=True)
def queuety_commands() -> list[Any]:
    from queuety_worker.commands import health, work

    return [health, work]
