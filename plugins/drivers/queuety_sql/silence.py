"""How long a server lets a frozen or cut-off client keep its locks."""

from queuety_core import Settings


def silence_seconds(settings: Settings) -> int:
    """Return how long one of our own transactions may sit idle.

    It should wait for a lock for only half as long, and then begin again. Otherwise the lock would
    pass from each connection of a frozen worker to the next, and each would keep it this long.
    """
    return min(max(int(settings.worker.lease / 3), 1), 10)
