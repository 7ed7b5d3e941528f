"""One `[[rabbitmq]]` entry."""

import json
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from queuety_bridge import BridgeEntry, Name


def _as_url(text: str) -> str:
    url = text.strip()
    try:
        parts = urlsplit(url)
        # After an unescaped / ? or #, the rest of a password would be shown as the virtual host.
        is_whole = url.count("@") == parts.netloc.count("@")
        if parts.scheme in ("amqp", "amqps") and parts.hostname and parts.port != 0 and is_whole:
            return url
    except ValueError:
        pass  # Its text may quote the password.
    raise ValueError(
        "Its form is amqp://user:password@host:port/vhost, or amqps://, with @ : / ? # and % in "
        "the password written as %40 %3A %2F %3F %23 and %25"
    )


class RabbitmqEntry(BridgeEntry):
    """A broker, and with `queue` and `job`, one of its queues to read."""

    url: Annotated[str, Field(repr=False), AfterValidator(_as_url)]
    queue: Name | None = None
    name: Name | None = None

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if (self.queue is None) != (self.job is None):
            raise ValueError('Give both "queue" and "job" to read, or neither to only publish')
        if len((self.queue or "").encode()) > 255:
            raise ValueError("A RabbitMQ queue's name has at most 255 bytes")
        return self

    @property
    def label(self) -> str:
        return f"rabbitmq:{self.name or self.queue}"

    @property
    def broker(self) -> str:
        """The URL without its user, password and options."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def location(self) -> str:
        return f'the queue "{self.queue}" of {self.broker}'

    @property
    def identity(self) -> str:
        """Without the host, since a message may come again through another node of a cluster."""
        return json.dumps([self.name, self.queue, self.job])
