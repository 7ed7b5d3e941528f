"""How long a server lets a frozen or cut-off client keep its locks."""

from queuety_core import Settings


def silence_seconds(settings: Settings) -> int:
    """Return how long one of our own transactions may sit idle.

    A lock can pass from one silent connection to the next, as when a frozen worker's threads had
    queued for it. Each then gets this long, and the others must go on within a lease.
    """
    return min(max(int(settings.worker.lease / 3), 1), 10)
