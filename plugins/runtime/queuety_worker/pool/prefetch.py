"""How far ahead runners are fed."""

MOST_AHEAD = 2000
STALL_SECONDS = 0.1
"""Jobs fed ahead are taken back when their runner has finished nothing for this long."""

_SECONDS_AHEAD = 0.05
_MOST_SECONDS_AHEAD = 0.5
_PLENTY_SECONDS = 0.01


class Prefetch:
    """Allows a moment's worth of jobs at their recent speed, and builds up to it gradually."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._average = 0.0
        self._streak = 0

    @property
    def ahead(self) -> int:
        affordable = self._threads * _SECONDS_AHEAD / max(self._average, 1e-6)
        return int(min(MOST_AHEAD, 4 * self._streak, affordable))

    @property
    def plenty(self) -> int:
        """How many jobs keep a runner busy for several of the supervisor's pauses."""
        lasting = self._threads * _PLENTY_SECONDS / max(self._average, 1e-6)
        return int(min(MOST_AHEAD // 10, max(lasting, 10)))

    def observe(self, jobs: int, seconds: float) -> None:
        # The more are fed ahead, the more are averaged. Otherwise a few milliseconds without a
        # processor would pass for slower jobs, and thousands would be taken back.
        weight = min(1.0, jobs / min(self._streak + 1, max(20, self.ahead // 2)))
        self._average += (seconds / jobs - self._average) * weight
        self._streak += jobs

    def is_too_many(self, waiting: int) -> bool:
        """Whether jobs have become so much slower that those fed ahead should be taken back."""
        return waiting * self._average > self._threads * _MOST_SECONDS_AHEAD

    def stall(self) -> None:
        self._streak = 0
