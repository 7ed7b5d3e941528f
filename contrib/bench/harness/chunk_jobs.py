"""A fake model, which takes as long for one item as for many."""

import time

from harness.stopwatch import note_start
from queuety import chunked

SIZE = 64
CALL_SECONDS = 0.05


@chunked(size=SIZE, wait=0.2, name="embed")
def embed(numbers: list[int]) -> list[list[float]]:
    for n in numbers:
        note_start(n)
    time.sleep(CALL_SECONDS)
    return [[n / 8] * 8 for n in numbers]
