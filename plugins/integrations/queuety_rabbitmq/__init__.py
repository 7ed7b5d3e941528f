"""The RabbitMQ bridge: `[[rabbitmq]]` entries turn messages into jobs, and `Publish` sends one."""

import functools
from typing import TYPE_CHECKING, Any

from queuety_core import ConfigError, Queuety, Service, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_rabbitmq.jobs import Publish

__all__ = ["Publish"]

if not TYPE_CHECKING:
    # Importing a job would register it for everybody.
    __getattr__ = lazy_names(__name__, {".jobs": ["Publish"]})


@hookimpl
def queuety_settings() -> dict[str, Any]:
    from queuety_rabbitmq.entry import RabbitmqEntry

    return {"rabbitmq": list[RabbitmqEntry]}


@hookimpl
def queuety_before_imports(app: Queuety) -> list[str]:
    return (
        ["queuety_bridge.jobs", "queuety_rabbitmq.jobs"] if app.settings.section("rabbitmq") else []
    )


@hookimpl
def queuety_check(app: Queuety) -> None:
    if entries := app.settings.section("rabbitmq"):
        from queuety_bridge import check_entries

        check_entries(app, entries, "rabbitmq", "pika")
        from queuety_rabbitmq.client import parameters_of

        brokers: dict[str, str] = {}
        for entry in entries:
            parameters_of(entry)
            if entry.job and brokers.setdefault(entry.identity, entry.broker) != entry.broker:
                raise ConfigError(
                    f'[[rabbitmq]]: two brokers have a queue "{entry.queue}" for the same job. '
                    "Give each entry its own name, which keeps their message ids apart."
                )


@hookimpl
def queuety_services(app: Queuety) -> list[Service]:
    if not (entries := [entry for entry in app.settings.section("rabbitmq") if entry.job]):
        return []
    from queuety_bridge import Consumer

    return [Consumer(app, each, functools.partial(_subscribe, each)).service() for each in entries]


def _subscribe(entry: Any) -> Any:
    """Import the client only now, once `queuety_check` has had its say on a missing one."""
    from queuety_rabbitmq.client import subscribe

    return subscribe(entry)
