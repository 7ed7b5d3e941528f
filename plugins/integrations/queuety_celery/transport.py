"""The kombu transport for `queuety://`. A task's message becomes a job."""

from typing import Any, ClassVar

from amqp.protocol import queue_declare_ok_t
from kombu.transport import virtual

from queuety_celery import control, in_bulk, messages, sending  # noqa: F401 (it wraps Celery)
from queuety_celery.broker import calling_app, our_apps, refuse_address
from queuety_celery.keys import task_id_of
from queuety_core import (
    PENDING,
    ConfigError,
    DatabaseUnavailable,
    Query,
    Transaction,
    ambient_app,
)

_PURGED_AT_ONCE = 1000


def _bound_to(exchange: str, celery: Any) -> list[Any]:
    return [
        queue
        for queue in list(celery.amqp.queues.values())
        if any(it.exchange and it.exchange.name == exchange for it in (queue, *queue.bindings))
    ]


class Channel(virtual.Channel):  # type: ignore[misc]
    supports_fanout = True
    body_encoding = None
    from_transport_options = ()

    def basic_publish(
        self, message: dict[str, Any], exchange: str, routing_key: str, **options: Any
    ) -> None:
        if "task" not in message["headers"] and "correlation_id" in message["properties"]:
            message = messages.from_first_protocol(message, calling_app().conf.accept_content)
        if "task" not in message["headers"]:
            super().basic_publish(message, exchange, routing_key, **options)
            return
        message["properties"]["delivery_info"].update(exchange=exchange, routing_key=routing_key)
        app = ambient_app()
        for queue in self._queues_for(exchange, routing_key) if exchange else [routing_key]:
            sending.send(app, messages.job_for(app, queue, message))

    def _queues_for(self, exchange: str, routing_key: str) -> list[str]:
        """No worker keeps bindings here, so they come from the sender's own `task_queues`."""
        for queue in next(filter(None, (_bound_to(exchange, app) for app in our_apps())), ()):
            queue(self).declare()
        if self.typeof(exchange).type == "fanout":
            raise ConfigError(f'"{exchange}" is a broadcast, and a job runs on only one worker.')
        if queues := self._lookup(exchange, routing_key):
            return sorted(queues)
        raise ConfigError(
            f'No queue is bound to the exchange "{exchange}" with the routing key '
            f'"{routing_key}", so the task would be lost. Add one to task_queues.'
        )

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        raise ConfigError(
            f'Only tasks can be sent to queuety://, and the message for "{queue}" is none. '
            "Give it another connection. For results, use another backend than rpc://."
        )

    def _put_fanout(self, exchange: str, message: Any, routing_key: str, **_: Any) -> None:
        if exchange.endswith(".pidbox"):  # The rest are events, which have no listener here.
            control.broadcast(message)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        return control.next_reply(queue)

    def _size(self, queue: str) -> int:
        return control.queue_length(queue)

    def queue_declare(self, queue: str = "", passive: bool = False, **options: Any) -> Any:
        """Only a kombu `Queue` passes `nowait`, before a send that has no use for a count."""
        if passive or "nowait" not in options:
            return super().queue_declare(queue, passive, **options)
        return queue_declare_ok_t(queue, 0, 0)

    def _queue_bind(self, *_: Any) -> None:
        """kombu keeps the bindings of this connection, and no other needs them."""

    def _delete(self, queue: str, *_: Any, **__: Any) -> None:
        """A queue is only a name, and other programs' jobs may have it."""

    def _purge(self, queue: str) -> int:
        app, count, after = ambient_app(), 0, 0
        while rows := app.select(
            Query(statuses=PENDING, queue=queue, after=after, order="id", limit=_PURGED_AT_ONCE)
        ):
            ids = [row.id for row in rows if task_id_of(row)]

            def cancel(tx: Transaction, ids: list[int] = ids) -> list[int]:
                locked = tx.select(Query(ids=ids, order="id"), lock=True) if ids else []
                return tx.cancel([r.id for r in locked if r.status in PENDING], "It was purged.")

            count, after = count + len(sending.at_once(app, cancel)), rows[-1].id
        return count


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type = driver_name = "queuety"
    polling_interval = 0.05
    default_connection_params: ClassVar[dict[str, Any]] = {}
    connection_errors: ClassVar = (*virtual.Transport.connection_errors, DatabaseUnavailable)
    implements = virtual.Transport.implements.extend(
        exchange_type=frozenset(["direct", "topic", "fanout"])
    )

    def __init__(self, client: Any, **options: Any) -> None:
        refuse_address(client.hostname, client.virtual_host)
        super().__init__(client, **options)

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        """Every reply to a command is there as soon as it is sent, so none is waited for."""
        are_replies = self._callbacks and all(it.endswith(".pidbox") for it in self._callbacks)
        super().drain_events(connection, 0 if are_replies else timeout)
