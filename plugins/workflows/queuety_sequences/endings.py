"""Lets a push know that a job's ending has caused it."""

from queuety_core import Transaction


class Endings:
    """Whether a transaction has begun to tell plugins of jobs that have ended."""

    def __init__(self, tx: Transaction) -> None:
        self.have_begun = False
