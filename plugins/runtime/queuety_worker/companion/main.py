"""The companion process: it imports the jobs, and follows its supervisor's life."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from queuety_core import Queuety, QueuetyError
from queuety_engine import Outage
from queuety_worker import messages, signals
from queuety_worker.companion.defaults import apply_defaults, companions_of, defaults_of
from queuety_worker.companion.template import template
from queuety_worker.hookspecs import Companion
from queuety_worker.loading import load_app, load_jobs
from queuety_worker.output import protect_output
from queuety_worker.services.plugin_services import PluginService

_SERVICE_SECONDS = 5.0


def main() -> None:
    orders, reports, lifeline, requests = fds = [int(fd) for fd in sys.argv[1:]]
    del sys.argv[1:]
    for fd in fds:
        os.set_inheritable(fd, False)
    signals.become_runner(lifeline, sys.stderr.fileno())
    protect_output()
    received = _messages(orders)
    with contextlib.ExitStack() as stack:
        with open(reports, "wb") as report:
            try:
                app, companions, defaults = _start(next(received))
            except QueuetyError as error:
                report.write(messages.frame((messages.REFUSED, str(error))))
                return
            if forks := any(companion.forks_runners() for companion in companions):
                stack.enter_context(template(app, requests, [orders, reports, lifeline]))
            report.write(messages.frame((messages.READY, (defaults, forks))))
        _follow(companions, received)
    app.close()


def _messages(fd: int) -> Iterator[Any]:
    reader = messages.Reader(fd)
    try:
        while True:
            yield from reader.read()
    except EOFError:
        signals.kill_group(os.getpid())


def _start(startup: messages.Startup) -> tuple[Queuety, list[Companion], dict[str, Any]]:
    app = load_app(startup)
    app.plugins.hook.queuety_companion_started(app=app)
    companions = companions_of(app)
    for companion in companions:
        companion.prepare()
    load_jobs(app, startup)
    app.check()
    for companion in companions:
        companion.start()
    apply_defaults(app, defaults := defaults_of(companions))
    return app, companions, defaults


def _follow(companions: list[Companion], received: Iterator[Any]) -> None:
    services: list[PluginService] = []
    for step, *details in received:
        if step == "services":
            outage = Outage()
            services = [PluginService(it, outage) for each in companions for it in each.services()]
            for service in services:
                service.start()
            continue
        for service in services:
            service.stop()
        for service in services:
            service.join(_SERVICE_SECONDS)
        for companion in companions:
            getattr(companion, step)(*details)
        if step == "stopped":
            return


if __name__ == "__main__":
    main()
