"""The type of the pytest fixture `queuety`, for annotations."""

from queuety_pytest import QueuetyFixture

__all__ = ["QueuetyFixture"]
