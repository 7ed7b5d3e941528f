"""The claims that a worker has made and not yet settled."""

import operator
from collections.abc import Sequence

from queuety_core.model.rows import Claim, ClaimKey

_PAYLOAD, _META = operator.attrgetter("payload"), operator.attrgetter("meta")
_KEY = operator.itemgetter(slice(len(ClaimKey._fields)))
_SMALL_BYTES = 500
"""Jobs this small on average are not counted: a worker's limit on jobs comes long before."""


def size_of(claims: Sequence[Claim]) -> int:
    """Return the length of the claims' payloads and `meta`, without a Python call apiece."""
    return sum(map(len, map(_PAYLOAD, claims))) + sum(map(len, filter(None, map(_META, claims))))


class HeldClaims:
    """Counts claims and their bytes. Only the claimer adds, and only the settler removes."""

    def __init__(self) -> None:
        self.keys: set[ClaimKey] = set()
        self._sizes: dict[ClaimKey, int] = {}
        self._bytes_added = self._bytes_removed = 0

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def bytes(self) -> int:
        return self._bytes_added - self._bytes_removed

    def add(self, claims: Sequence[Claim]) -> int:
        """Return the size of these claims."""
        self.keys.update(ClaimKey.of_all(claims))
        if (size := size_of(claims)) > _SMALL_BYTES * len(claims):
            self._sizes.update({ClaimKey.of(claim): size_of([claim]) for claim in claims})
            self._bytes_added += size
        return size

    def remove(self, claims: Sequence[Claim]) -> None:
        keys = [*map(_KEY, claims)]
        if self._sizes:
            self._bytes_removed += sum(self._sizes.pop(key, 0) for key in keys)
        self.keys.difference_update(keys)
