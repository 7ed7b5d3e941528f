"""The URL `queuety://`, and the Celery applications that use it."""

from typing import Any

from celery import _state

from queuety_core import ConfigError


def scheme_of(url: Any) -> str:
    """A setting may list several URLs, of which the first is used."""
    return str(url[0] if isinstance(url, list | tuple) else url).partition("://")[0]


def transport_of(celery: Any) -> str:
    return str(celery.conf.broker_transport or scheme_of(celery.conf.broker_write_url or "amqp"))


def is_our_broker(celery: Any) -> bool:
    return transport_of(celery).startswith("queuety")


def our_apps() -> list[Any]:
    """Return those in use in this process, the current one first.

    kombu does not say whose message it sends, and a new thread's current application is empty.
    """
    others = list(_state._get_active_apps().data)  # In one step, as another thread may add one.
    apps = dict.fromkeys([_state.get_current_app(), *(reference() for reference in others)])
    return [it for it in apps if it and it.configured and is_our_broker(it)]


def calling_app() -> Any:
    return next(iter(our_apps()), None) or _state.get_current_app()


def refuse_address(host: str | None, path: str | None) -> None:
    """To ignore one would use another database than its writer meant. kombu fills in localhost."""
    if host not in (None, "localhost") or path not in (None, "/"):
        raise ConfigError(
            'Write "queuety://" with nothing after it. The database is the one that dispatch() '
            "uses, so give its URL in queuety.toml or in QUEUETY_URL."
        )
