"""The claims that an engine has made and not yet settled."""

import itertools
import operator
from collections.abc import Sequence

from queuety_core import Claim, ClaimKey

_PAYLOAD, _META = operator.attrgetter("payload"), operator.attrgetter("meta")
_KEY = operator.itemgetter(slice(len(ClaimKey._fields)))


def text_size(texts: Sequence[str]) -> int:
    """Return the most memory that the texts take, without a Python call apiece.

    One emoji makes Python spend four bytes on each character of its string. `sys.getsizeof` would
    not do: its answer grows once the string has been encoded.
    """
    return sum(map(len, texts)) + 3 * sum(map(len, itertools.filterfalse(str.isascii, texts)))


def payload_size(claims: Sequence[Claim]) -> int:
    """Return about how much memory the claims' payloads and `meta` take."""
    payloads = [*map(_PAYLOAD, claims)]
    are_texts = payloads and isinstance(payloads[0], str)  # One driver gives one kind.
    size = text_size(payloads) if are_texts else sum(map(len, payloads))
    return size + text_size([*filter(None, map(_META, claims))])


class HeldClaims:
    """Counts claims and their bytes. One thread adds, and only the settler removes."""

    def __init__(self) -> None:
        self.by_key: dict[tuple[int, int], Claim] = {}
        self._bytes_added = self._bytes_removed = 0

    @property
    def bytes(self) -> int:
        return self._bytes_added - self._bytes_removed

    def add(self, claims: Sequence[Claim]) -> None:
        self.by_key.update(zip(map(_KEY, claims), claims, strict=True))
        self._bytes_added += payload_size(claims)

    def remove(self, claims: Sequence[Claim]) -> None:
        held = map(self.by_key.pop, map(_KEY, claims), itertools.repeat(None))
        self._bytes_removed += payload_size([*filter(None, held)])
