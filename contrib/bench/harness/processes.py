"""Starting, watching and stopping the processes of a benchmark."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil

MIB = 2**20


def exit_on_signals() -> None:
    """Turn a request to stop into an exception, so that everything started is stopped."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))


class Family:
    """Processes that the benchmark started, with their descendants."""

    def __init__(self, *parents: subprocess.Popen[bytes]) -> None:
        self.parents = list(parents)

    def wait_until(
        self,
        condition: Callable[[], object],
        what: str,
        *,
        seconds: float = 120,
        every: float = 0.005,
    ) -> None:
        """Wait for something that these processes do, giving up at once if one of them exits."""
        deadline = time.monotonic() + seconds
        while not condition():
            for parent in self.parents:
                if parent.poll() is not None:
                    raise RuntimeError(f"exit status {parent.returncode} while waiting for {what}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {seconds:g} s for {what}")
            time.sleep(every)

    def pss_mib(self) -> float:
        return _total(self._members(), lambda process: process.memory_full_info().pss) / MIB

    def cpu_seconds(self) -> float:
        return cpu_seconds_of(self._members())

    def kill(self) -> None:
        for process in self._members():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for parent in self.parents:
            parent.wait(timeout=30)

    def _members(self) -> list[psutil.Process]:
        members = []
        for parent in self.parents:
            if parent.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    process = psutil.Process(parent.pid)
                    members += [process, *process.children(recursive=True)]
        return members


def cpu_seconds_of(processes: Sequence[psutil.Process]) -> float:
    # The first four fields are user and system time, its own and its ended children's.
    return _total(processes, lambda process: sum(process.cpu_times()[:4]))


def _total(processes: Sequence[psutil.Process], read: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += read(process)
    return total


@contextmanager
def running(
    *commands: Sequence[str], env: Mapping[str, str] | None = None, cwd: str | None = None
) -> Iterator[Family]:
    """Run the commands for the length of the block. Their standard error stays visible."""
    family = Family()
    try:
        for command in commands:
            family.parents.append(
                subprocess.Popen(
                    command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
                )
            )
        yield family
    finally:
        family.kill()
