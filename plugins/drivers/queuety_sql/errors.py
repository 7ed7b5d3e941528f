"""An error that the SQL drivers share."""

from queuety_core import DatabaseUnavailable


class NotAllowed(DatabaseUnavailable):
    """A right is missing. A worker waits for it to come back, but an upgrade does not."""
