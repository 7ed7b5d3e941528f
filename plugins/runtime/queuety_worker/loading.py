"""Builds the supervisor's app in a new process: a runner or a companion."""

import pickle
import sys

from queuety_core import Queuety
from queuety_worker.gevent_guard import import_jobs_for_worker
from queuety_worker.log_formats import log_to_stdout
from queuety_worker.messages import Startup


def load_app(startup: Startup) -> Queuety:
    sys.path[:] = startup.sys_path
    app: Queuety = pickle.loads(startup.app)
    app.set_default()
    return app


def load_jobs(app: Queuety, startup: Startup) -> None:
    import_jobs_for_worker(app)
    log_to_stdout(app.settings.worker.log_format, startup.log_level)
