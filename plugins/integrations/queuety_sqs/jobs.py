"""The job that sends a message to SQS."""

from typing import Any

from queuety_bridge import PUBLISHING, as_body, own_message_id
from queuety_core import Dispatchable, Fail, JobOptions, current
from queuety_sqs.entry import sequence_of

_OPTIONS: JobOptions = {**PUBLISHING, "sequence_by": "sequence"}


class Publish(Dispatchable, name="queuety_sqs.Publish", **_OPTIONS):
    """Sends `body`, as JSON, to the queue of an `[[sqs]]` entry."""

    queue_url: str
    body: Any
    group_id: str | None = None
    message_id: str | None = None
    sequence: str | None = None

    def __post_init__(self) -> None:
        self.sequence = self.sequence or sequence_of("to", self.queue_url, self.group_id)

    def handle(self) -> None:
        # Only to a configured queue, or a payload could have signed requests sent to any host.
        entries = {each.queue_url: each for each in current().app.settings.section("sqs")}
        if self.queue_url not in entries:
            raise Fail(f'No [[sqs]] entry has the queue_url "{self.queue_url}".')
        from queuety_sqs.client import send

        entry, message_id = entries[self.queue_url], self.message_id or own_message_id()
        send(entry, as_body(self.body), message_id, self.group_id)
