"""The SQS bridge: `[[sqs]]` entries turn messages into jobs, and the job `Publish` sends one."""

import functools
from typing import TYPE_CHECKING, Any

from queuety_core import Queuety, Service, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_sqs.jobs import Publish

__all__ = ["Publish"]

if not TYPE_CHECKING:
    # Importing a job would register it for everybody.
    __getattr__ = lazy_names(__name__, {".jobs": ["Publish"]})


@hookimpl
def queuety_settings() -> dict[str, Any]:
    from queuety_sqs.entry import SqsEntry

    return {"sqs": list[SqsEntry]}


@hookimpl
def queuety_before_imports(app: Queuety) -> list[str]:
    return ["queuety_bridge.jobs", "queuety_sqs.jobs"] if app.settings.section("sqs") else []


@hookimpl
def queuety_check(app: Queuety) -> None:
    if entries := app.settings.section("sqs"):
        from queuety_bridge import check_entries

        check_entries(app, entries, "sqs", "boto3")


@hookimpl
def queuety_services(app: Queuety) -> list[Service]:
    if not (entries := [entry for entry in app.settings.section("sqs") if entry.job]):
        return []
    from queuety_bridge import Consumer

    return [Consumer(app, each, functools.partial(_subscribe, each)).service() for each in entries]


def _subscribe(entry: Any) -> Any:
    """Import the client only now, once `queuety_check` has had its say on a missing one."""
    from queuety_sqs.client import subscribe

    return subscribe(entry)
