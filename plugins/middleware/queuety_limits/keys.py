"""The keys of limits' cells. They are in users' databases, so a change needs a migration."""

import hashlib

CHANNEL = "limits"

LIMIT = "queuety:gate:"
"""Starts the key of the cell that holds a limit's slots, on which blocked jobs wait too."""


def limit_key(name: str) -> str:
    """Return the key of a limit's cell. It is a digest, since the name may be unfit to store."""
    return f"{LIMIT}#{hashlib.blake2b(name.encode(), digest_size=16).hexdigest()}"


def lapse_chunk_key(limit_key: str, number: int) -> str:
    """Return the key of a cell that holds some of a rate limit's lapse times."""
    return f"queuety:lapses:{number}:{limit_key.removeprefix(LIMIT)}"
