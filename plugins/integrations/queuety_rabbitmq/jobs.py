"""The job that sends a message to RabbitMQ."""

from typing import Any

from queuety_bridge import PUBLISHING, as_body, own_message_id, pausing_after_timeout
from queuety_core import Dispatchable, Fail, current, suggestion


class Publish(Dispatchable, name="queuety_rabbitmq.Publish", **PUBLISHING):
    """Sends `body` as JSON. `broker` names an entry, so that no payload holds a password."""

    routing_key: str
    body: Any
    exchange: str = ""
    broker: str | None = None
    message_id: str | None = None

    def handle(self) -> None:
        entry = self._entry()
        for field in ("routing_key", "exchange", "message_id"):
            if len((getattr(self, field) or "").encode()) > 255:
                raise Fail(f"RabbitMQ allows at most 255 bytes for {field}.")
        from queuety_rabbitmq.client import send

        message_id = self.message_id or own_message_id()
        with pausing_after_timeout(entry.broker):
            send(entry, self.exchange, self.routing_key, as_body(self.body), message_id)

    def _entry(self) -> Any:
        entries = current().app.settings.section("rabbitmq")
        found = [entry for entry in entries if self.broker in (None, entry.name)]
        if len({entry.url for entry in found}) > 1:
            raise Fail("[[rabbitmq]] has several urls. Give one a name, and pass it as broker.")
        if found:
            return found[0]
        if self.broker is None:
            raise Fail("There is no [[rabbitmq]] entry to publish through.")
        hint = suggestion(self.broker, [entry.name for entry in entries if entry.name])
        raise Fail(f'No [[rabbitmq]] entry has the name "{self.broker}".{hint}')
