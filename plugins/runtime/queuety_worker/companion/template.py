"""The template: an idle copy of a companion that has started, from which runners are forked.

A runner's parent is a further copy, which only waits for it and tells the supervisor how it ended.
So nothing that runs depends on the template, which may be killed and replaced at any time.
"""

import atexit
import contextlib
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence

import psutil

from queuety_core import Queuety
from queuety_worker import messages, runner, signals
from queuety_worker.output import resume_output

_MOST_DESCRIPTORS = 16
_MOST_BYTES = 1024


@contextlib.contextmanager
def template(app: Queuety, requests: int, private: Sequence[int]) -> Iterator[None]:
    """Keep a copy of this process as it is now, without the `private` descriptors."""
    app.close()
    messages.version()  # That of the code in memory, whatever is installed later.
    gc.freeze()  # A collection would copy every page that it visits.
    pid = _fork(lambda: _serve(app, socket.socket(fileno=requests), private))
    os.close(requests)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _fork(work: Callable[[], None]) -> int:
    """The child never returns, and skips Python's own tidying up, which is its parent's job."""
    sys.stdout.flush()
    sys.stderr.flush()
    if pid := os.fork():
        return pid
    try:
        signals.ignore_shutdown()
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _serve(app: Queuety, requests: socket.socket, private: Sequence[int]) -> None:
    _close(private)
    atexit._clear()  # A runner runs only those that it adds itself.
    _let_go_of_ports()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Children that end leave no zombie.
    requests.setblocking(True)
    while _answer(app, requests):
        pass


def _let_go_of_ports() -> None:
    """Nobody would answer on them here, and the companion's successor could not bind them."""
    with open(os.devnull) as nothing:
        for connection in psutil.Process().net_connections("tcp"):
            if connection.status == psutil.CONN_LISTEN:
                os.dup2(nothing.fileno(), connection.fd, inheritable=False)


def _answer(app: Queuety, requests: socket.socket) -> bool:
    version, fds, _, _ = socket.recv_fds(requests, _MOST_BYTES, _MOST_DESCRIPTORS)

    def be_parent() -> None:
        requests.close()
        _start_and_wait(app, version.decode(), fds[0], fds[1:])

    if version:
        try:
            _fork(be_parent)
        except OSError:  # The host is short of memory or processes, which may pass.
            traceback.print_exc()
        _close(fds)
    return bool(version)


def _start_and_wait(app: Queuety, version: str, status: int, fds: list[int]) -> None:
    os.setsid()  # The companion's process group ends with the companion.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    start_method = multiprocessing.get_start_method(allow_none=True)

    def be_runner() -> None:
        os.setsid()
        os.write(status, messages.frame((os.getpid(), None)))
        os.close(status)
        multiprocessing.set_start_method(start_method, force=True)
        _run(app, version, fds)

    # Unlike a bare fork, this has libraries drop the pools and locks that they registered with it.
    process = multiprocessing.get_context("fork").Process(target=be_runner, name="Runner")
    process.start()
    _close(fds)
    process.join()
    with contextlib.suppress(BrokenPipeError):
        os.write(status, messages.frame((process.pid, process.exitcode)))


def _run(app: Queuety, version: str, fds: list[int]) -> None:
    resume_output()
    if generator := sys.modules.get("numpy.random"):
        generator.seed()  # Python seeds only its own anew.
    atexit.register(logging.shutdown)
    runner.serve(fds, version, app)
    atexit._run_exitfuncs()


def _close(fds: Sequence[int]) -> None:
    for fd in fds:
        os.close(fd)
