"""Packs the ids that a confirmation page counted into one field of its form.

Between the question and the answer, more jobs can come to match a filter: new ones, and old ones
that have changed state. Only a list of ids says exactly which jobs the operator agreed to. It
travels with the form, since the answer may reach another server process.
"""

import base64
import itertools
import zlib
from collections.abc import Sequence

from queuety_core import InvalidArgument

MOST = 250_000
"""So many ids fit into the 1 MB that proxies allow a request by default."""


def pack(ids: Sequence[int]) -> str:
    """Store the gaps between the ids, which are small and repeat, and so compress well."""
    gaps = (later - earlier for earlier, later in itertools.pairwise([0, *sorted(ids)]))
    return base64.urlsafe_b64encode(zlib.compress(" ".join(map(str, gaps)).encode())).decode()


def unpack(text: str) -> list[int]:
    try:
        stream = zlib.decompressobj()
        gaps = stream.decompress(base64.urlsafe_b64decode(text), 8 * MOST).split()
        if stream.eof:
            return list(itertools.accumulate(map(int, gaps)))
    except (ValueError, zlib.error):
        pass
    raise InvalidArgument("The form's list of jobs is damaged. Open the page again.")
