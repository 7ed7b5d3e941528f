"""A folder and a worker of the demo's own, out of reach of the user's configuration."""

import contextlib
import contextvars
import logging
import mailbox
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from queuety_core import Queuety, Worker

_CONFIG = """\
url = "sqlite:///demo.db"
imports = ["queuety_demo.jobs"]

[worker]
queues = ["emails", "default", "imports", "reports"]
strict_order = true
processes = 1
"""


@contextlib.contextmanager
def scratch_folder(keep: bool) -> Iterator[Path]:
    """Make a folder with a config file and a Maildir, and hide `QUEUETY_` variables meanwhile."""
    folder = Path(tempfile.mkdtemp(prefix="queuety-demo-"))
    names = [name for name in os.environ if name.upper().startswith("QUEUETY_")]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        (folder / "queuety.toml").write_text(_CONFIG)
        mailbox.Maildir(folder / "Maildir")
        yield folder
    finally:
        os.environ.update(hidden)
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def run_worker_during(app: Queuety, task: Callable[[Event], None]) -> None:
    """Run a worker until `task` returns. The task's event is set if the worker stops first.

    The worker has the main thread, so that Ctrl-C stops it in good order.
    """
    worker, stopped = Worker(app), Event()
    job_lines = logging.getLogger("queuety.jobs")  # The demo shows runs in its own ways.
    usual_level = job_lines.level
    job_lines.setLevel(logging.CRITICAL)
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(contextvars.copy_context().run, task, stopped)
        future.add_done_callback(lambda _: None if stopped.is_set() else worker.stop())
        try:
            worker.run()
        finally:
            stopped.set()
            job_lines.setLevel(usual_level)
    future.result()
