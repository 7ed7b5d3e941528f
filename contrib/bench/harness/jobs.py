"""The jobs that Queuety's workers import."""

import time

from harness.stopwatch import note_start
from queuety import Dispatchable


class Noop(Dispatchable, name="noop"):
    n: int
    to: str
    template: str

    def handle(self) -> None:
        note_start(self.n)


class Sleep(Dispatchable, name="sleep"):
    n: int
    seconds: float

    def handle(self) -> None:
        note_start(self.n)
        if self.seconds:
            time.sleep(self.seconds)


class Timed(Dispatchable, name="timed"):
    """A job that waits, and notes its end too, as the start of the job numbered `end`."""

    n: int
    end: int
    seconds: float

    def handle(self) -> None:
        note_start(self.n)
        time.sleep(self.seconds)
        note_start(self.end)


class Filler(Dispatchable, name="filler"):
    """The job behind the rows that make a table big. It is never timed."""

    n: int
    to: str
    template: str

    def handle(self) -> None:
        pass
