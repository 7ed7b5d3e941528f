"""The two bounds of a worker: on the jobs that run at once, and on its processes."""

from collections.abc import Sequence

from queuety_worker.pool.runner_process import RunnerProcess, RunnerState

_LEAST_PLACES = 8
_SERVING = (RunnerState.STARTING, RunnerState.READY)


class Capacity:
    """Counts over the pool's own list of runners.

    A runner *serves*, or is *apart*: it is leaving, or has suspects. One that is apart takes a
    *place*, and its jobs count towards `processes` times `threads`. Its free threads do not, so
    they go to a new runner.
    """

    def __init__(self, runners: Sequence[RunnerProcess], processes: int, threads: int) -> None:
        self._runners = runners
        self.processes = processes
        self.threads = threads
        self.most_runners = processes + max(processes, _LEAST_PLACES)

    def serving(self) -> list[RunnerProcess]:
        return [runner for runner in self._runners if runner.state in _SERVING]

    def ready(self) -> list[RunnerProcess]:
        return [runner for runner in self._runners if runner.state is RunnerState.READY]

    def places(self) -> int:
        """Return how many more runners may be set apart."""
        apart = len(self._runners) - len(self.serving())
        return max(0, self.most_runners - self.processes - apart)

    def free(self) -> int:
        """Return how many more jobs may run."""
        return max(0, self.processes * self.threads - sum(map(self._running, self._runners)))

    def runners_wanted(self, kept: int) -> int:
        """Return how many must serve, if `kept` threads are for suspects."""
        return -(-max(0, self._serving_threads() - kept) // self.threads)

    def is_short(self) -> bool:
        """Whether more jobs may run than the ready runners have threads for."""
        return self.free() > sum(self.threads - self._running(each) for each in self.ready())

    def allowances(self, kept: int) -> dict[RunnerProcess, int]:
        """Return how many threads each ready runner may use, if `kept` are for suspects."""
        allowed = dict.fromkeys(self.ready(), self.threads)
        excess = len(allowed) * self.threads + kept - self._serving_threads()
        if excess <= 0:
            return allowed
        for runner in sorted(allowed, key=self._running):
            unused = min(excess, self.threads - self._running(runner))
            allowed[runner] -= unused
            excess -= unused
        # Nobody knows which thread comes free first, so none may be given its next job.
        return dict.fromkeys(allowed, 0) if excess else allowed

    def _serving_threads(self) -> int:
        apart = sum(self._running(each) for each in self._runners if each.state not in _SERVING)
        return self.processes * self.threads - apart

    def _running(self, runner: RunnerProcess) -> int:
        return min(self.threads, len(runner.tasks) + runner.promised)
