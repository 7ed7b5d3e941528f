"""Every call to SQS, through boto3."""

import contextlib
import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from queuety_bridge import Message, pausing_after_timeout
from queuety_core import Fail, QueuetyError
from queuety_sqs.entry import DEFAULT_GROUP, SqsEntry, sequence_of

_TIMEOUT_SECONDS = 5
_ID_ATTRIBUTE = "queuety-message-id"
"""SQS gives a message that is sent twice two ids. So `Publish` adds its own, which comes first."""
_GROUP_ATTRIBUTE = "MessageGroupId"
_BAD_MESSAGE_CODES = ("InvalidMessageContents", "InvalidParameterValue", "MissingParameter")
_TOO_LARGE = 413


class SqsSubscription:
    """Polls one queue. SQS hides a received message until its visibility timeout has passed."""

    def __init__(self, entry: SqsEntry) -> None:
        self._entry = entry
        self._held: list[Message] = []

    def receive(self) -> Sequence[Message]:
        with _calling(self._entry, self._entry.wait) as client:
            answer = client.receive_message(
                QueueUrl=self._entry.queue_url,
                MaxNumberOfMessages=10,
                WaitTimeSeconds=int(self._entry.wait),
                MessageAttributeNames=[_ID_ATTRIBUTE],
                AttributeNames=[_GROUP_ATTRIBUTE],
            )
        self._held = [_as_message(self._entry, found) for found in answer.get("Messages", [])]
        if self._entry.unwrap_sns:
            self._held = [*map(_out_of_envelope, self._held)]
        return self._held

    def acknowledge(self, messages: Sequence[Message]) -> None:
        self._held = self._held[len(messages) :]
        with _calling(self._entry) as client:
            answer = client.delete_message_batch(
                QueueUrl=self._entry.queue_url, Entries=_receipts(messages)
            )
        for failure in answer.get("Failed", []):
            raise QueuetyError(f"{self._entry.location} kept a message: {failure['Code']}.")

    def reject(self, message: Message) -> None:
        """Let it come again, until the queue's redrive policy makes it a dead letter."""
        self._held = self._held[1:]

    def keep_alive(self) -> None:
        """There is no connection to keep."""

    def hand_back(self) -> None:
        """Let another worker have the held messages at once. If this fails, they come later."""
        if self._held:
            with contextlib.suppress(QueuetyError), _calling(self._entry) as client:
                client.change_message_visibility_batch(
                    QueueUrl=self._entry.queue_url,
                    Entries=_receipts(self._held, VisibilityTimeout=0),
                )


@contextlib.contextmanager
def subscribe(entry: SqsEntry) -> Iterator[SqsSubscription]:
    subscription = SqsSubscription(entry)
    try:
        yield subscription
    except GeneratorExit:  # The worker is stopping.
        subscription.hand_back()
        raise


def send(entry: SqsEntry, body: str, message_id: str, group_id: str | None) -> None:
    options: dict[str, Any] = {"MessageGroupId": group_id} if group_id else {}
    if entry.queue_url.endswith(".fifo"):
        options["MessageGroupId"] = group_id or DEFAULT_GROUP
        options["MessageDeduplicationId"] = message_id
    options["MessageAttributes"] = {
        _ID_ATTRIBUTE: {"DataType": "String", "StringValue": message_id}
    }
    # The client comes first, since building one can be slow without any fault of the broker's.
    with _calling(entry) as client, pausing_after_timeout(entry.endpoint):
        try:
            client.send_message(QueueUrl=entry.queue_url, MessageBody=body, **options)
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code", "")
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            if code not in _BAD_MESSAGE_CODES and status != _TOO_LARGE:
                raise  # A queue or a permission may yet be added.
            raise Fail(f"{entry.location} refuses this message: {error}") from None


@contextlib.contextmanager
def _calling(entry: SqsEntry, wait: float = 0) -> Iterator[Any]:
    try:
        yield _client(entry, wait)
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError | NoCredentialsError):
            # A client keeps the credentials that it found at first, even if there were none.
            _client.cache_clear()
        # The further lines of a refused signature quote the request, with its session token.
        cause = str(error).partition("\n")[0]
        raise QueuetyError(f"{entry.location}: {cause}") from None


@functools.cache
def _client(entry: SqsEntry, wait: int) -> Any:
    # The service and the publishing job try again by themselves, and say so in the log.
    config = Config(
        connect_timeout=_TIMEOUT_SECONDS,
        read_timeout=wait + _TIMEOUT_SECONDS,
        retries={"total_max_attempts": 1},
    )
    session = boto3.Session(region_name=entry.known_region)  # The default one is not thread-safe.
    return session.client("sqs", endpoint_url=entry.endpoint, config=config)


def _as_message(entry: SqsEntry, found: Any) -> Message:
    own_id = found.get("MessageAttributes", {}).get(_ID_ATTRIBUTE, {}).get("StringValue")
    body = found["Body"].encode(errors="surrogatepass")
    group_id = found.get("Attributes", {}).get(_GROUP_ATTRIBUTE)
    sequence = sequence_of("from", entry.queue_url, group_id)
    return Message(own_id or found["MessageId"], body, found["ReceiptHandle"], sequence)


def _out_of_envelope(message: Message) -> Message:
    """Return what was published to SNS, under its id there, which a second delivery shares."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(message.body):
            case {"Type": "Notification", "TopicArn": _, "MessageId": str(sns), "Message": str(it)}:
                return replace(message, id=sns, body=it.encode(errors="surrogatepass"))
    return message


def _receipts(messages: Sequence[Message], **more: Any) -> list[Any]:
    return [{"Id": str(n), "ReceiptHandle": m.receipt, **more} for n, m in enumerate(messages)]
