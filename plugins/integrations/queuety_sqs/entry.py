"""One `[[sqs]]` entry."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from queuety_bridge import BridgeEntry
from queuety_core import Seconds

DEFAULT_GROUP = "default"

_HOST = r"https?://[\w.:\[\]-]+"
_REGION_IN_HOST = re.compile(r"(?:^|\.)sqs(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws|api)\.")
_REGION_IN_LEGACY_HOST = re.compile(r"(?:([a-z0-9-]+)\.)?queue\.amazonaws\.com")


def _as_queue_url(url: str) -> str:
    if not re.fullmatch(_HOST + r"(/[\w.-]+)+", url, re.ASCII):
        raise ValueError("Its form is https://sqs.REGION.amazonaws.com/ACCOUNT/QUEUE")
    return url


def sequence_of(way: Literal["from", "to"], queue_url: str, group_id: str | None) -> str | None:
    """Return the key that keeps the order of a FIFO queue's group. Other queues have none."""
    name = queue_url.rpartition("/")[2]
    return f"sqs:{way}:{name}:{group_id or DEFAULT_GROUP}" if name.endswith(".fifo") else None


def _as_endpoint(url: str) -> str:
    if not re.fullmatch(_HOST + r"(/[\w.-]*)*", url, re.ASCII):
        raise ValueError("Its form is https://HOST or http://HOST:PORT")
    return url


class SqsEntry(BridgeEntry):
    """A queue of SQS. Credentials are not here: boto3 finds them in its usual places."""

    queue_url: Annotated[str, AfterValidator(_as_queue_url)]
    endpoint_url: Annotated[str, AfterValidator(_as_endpoint)] | None = None
    region: str | None = Field(None, pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    wait: Annotated[Seconds, Field(ge=1, le=20, multiple_of=1)] = 4
    unwrap_sns: bool = True

    @property
    def label(self) -> str:
        return f"sqs:{self.queue_url.rpartition('/')[2]}"

    @property
    def location(self) -> str:
        return self.queue_url

    @property
    def endpoint(self) -> str:
        """By itself, boto3 would send the requests for any queue's URL to Amazon."""
        parts = urlsplit(self.queue_url)
        return self.endpoint_url or f"{parts.scheme}://{parts.netloc}"

    @property
    def known_region(self) -> str | None:
        host = urlsplit(self.queue_url).netloc.lower()
        found = _REGION_IN_HOST.search(host) or _REGION_IN_LEGACY_HOST.match(host)
        return self.region or ((found[1] or "us-east-1") if found else None)
