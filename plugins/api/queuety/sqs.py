"""The job that sends a message to SQS. Importing this module registers it."""

from queuety_sqs import Publish

__all__ = ["Publish"]
