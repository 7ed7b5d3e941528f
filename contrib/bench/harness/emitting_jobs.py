"""The job that emits events. Other workloads do not load that plugin."""

import time

from queuety import Dispatchable, Fail, emit


class Talk(Dispatchable, name="talk"):
    """Emits the time of each emit, `gap` seconds apart, or as fast as it can."""

    count: int
    gap: float = 0

    def handle(self) -> None:
        began = time.monotonic()
        for number in range(self.count):
            if (rest := began + number * self.gap - time.monotonic()) > 0:
                time.sleep(rest)
            if not emit(time.monotonic()):
                raise Fail("The events reached their cap.")
