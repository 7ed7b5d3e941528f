"""The job that sends a message to RabbitMQ. Importing this module registers it."""

from queuety_rabbitmq import Publish

__all__ = ["Publish"]
