"""Every call to RabbitMQ, through pika."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import pika
from pika.adapters.blocking_connection import BlockingChannel
from pika.adapters.utils.connection_workflow import AMQPConnectorException
from pika.exceptions import AMQPError, ChannelClosedByBroker, UnroutableError

from queuety_bridge import Message
from queuety_core import ConfigError, Fail, QueuetyError
from queuety_rabbitmq.entry import RabbitmqEntry

_PREFETCH = 100
_WAIT_SECONDS = 0.5
_TIMEOUTS = {"stack_timeout": 5, "blocked_connection_timeout": 5, "heartbeat": 30}
"""Seconds to connect, to wait for a broker that is short of memory or disk, and between signs of
life. An option in the url overrides each."""
_PERSISTENT = 2
_PRECONDITION_FAILED = 406
_ERRORS = (AMQPError, AMQPConnectorException, OSError)


class RabbitmqSubscription:
    """Consumes one queue. The broker requeues what is not acknowledged when the channel closes."""

    def __init__(self, entry: RabbitmqEntry, channel: BlockingChannel) -> None:
        self._entry = entry
        self._channel = channel
        self._delivered: list[Message] = []
        channel.basic_qos(prefetch_count=_PREFETCH)
        channel.basic_consume(str(entry.queue), self._on_message)

    def receive(self) -> Sequence[Message]:
        self._listen(0 if self._delivered else _WAIT_SECONDS)
        messages, self._delivered = self._delivered, []
        return messages

    def acknowledge(self, messages: Sequence[Message]) -> None:
        self._channel.basic_ack(messages[-1].receipt, multiple=True)

    def reject(self, message: Message) -> None:
        self._channel.basic_reject(message.receipt, requeue=False)

    def keep_alive(self) -> None:
        self._listen(0)

    def _listen(self, seconds: float) -> None:
        self._channel.connection.process_data_events(seconds)
        if not (self._channel.is_open and self._channel.consumer_tags):
            raise QueuetyError(f"The broker stopped delivering {self._entry.location}.")

    def _on_message(self, _: object, delivery: Any, properties: Any, body: bytes) -> None:
        message_id = properties.message_id
        if isinstance(message_id, bytes):  # It is not UTF-8.
            message_id = message_id.hex()
        self._delivered.append(Message(message_id or None, body, delivery.delivery_tag))


@contextlib.contextmanager
def subscribe(entry: RabbitmqEntry) -> Iterator[RabbitmqSubscription]:
    with _channel_to(entry) as channel:
        yield RabbitmqSubscription(entry, channel)


def send(entry: RabbitmqEntry, exchange: str, routing_key: str, body: str, message_id: str) -> None:
    """Return once the broker has confirmed that a queue has the message."""
    properties = pika.BasicProperties(
        content_type="application/json", delivery_mode=_PERSISTENT, message_id=message_id
    )
    with _channel_to(entry) as channel:
        channel.confirm_delivery()
        try:
            channel.basic_publish(exchange, routing_key, body.encode(), properties, mandatory=True)
        except UnroutableError:
            raise QueuetyError(
                f'{entry.broker}: the exchange "{exchange}" has no queue for "{routing_key}".'
            ) from None
        except ChannelClosedByBroker as error:
            if error.reply_code != _PRECONDITION_FAILED:
                raise  # An exchange or a permission may yet be added.
            raise Fail(f"{entry.broker} refuses this message: {error.reply_text}") from None


def parameters_of(entry: RabbitmqEntry) -> pika.URLParameters:
    try:
        parameters = pika.URLParameters(entry.url)
    except Exception:  # Its text may quote an option's value, such as a key's password.
        raise ConfigError(
            f"[[rabbitmq]]: pika refuses an option after the ? in the url of {entry.broker}."
        ) from None
    # pika reads only up to a second slash, so it takes amqp://host// for an empty name.
    parameters.virtual_host = unquote(urlsplit(entry.url).path[1:]) or "/"
    for name in _TIMEOUTS.keys() - parse_qs(urlsplit(entry.url).query).keys():
        setattr(parameters, name, _TIMEOUTS[name])
    return parameters


@contextlib.contextmanager
def _channel_to(entry: RabbitmqEntry) -> Iterator[BlockingChannel]:
    # pika logs a dozen lines for each connection, and tracebacks for each error that it raises.
    if not (pika_log := logging.getLogger("pika")).level:
        pika_log.setLevel(logging.CRITICAL)
    try:
        connection = pika.BlockingConnection(parameters_of(entry))
        try:
            yield connection.channel()
        finally:
            with contextlib.suppress(*_ERRORS):
                connection.close()
    except _ERRORS as error:
        raise QueuetyError(f"{entry.broker}: {error!r}") from None
