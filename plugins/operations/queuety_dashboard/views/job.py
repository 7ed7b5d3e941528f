"""One job's page."""

import logging
from functools import partial

from queuety_core import JobRecord, Queuety
from queuety_dashboard.actions import allowed_in, applicable
from queuety_dashboard.contract import Page, Route, Visit
from queuety_dashboard.matches import Matches
from queuety_dashboard.responses import broken_panel
from queuety_search import Masker

log = logging.getLogger("queuety")


def routes(masker: Masker) -> list[Route]:
    return [Route("/jobs/{id:int}", partial(_show, masker))]


def _show(masker: Masker, visit: Visit) -> Page:
    app = visit.app
    job = app.get(visit.params["id"])
    why = app.why(job.id)
    delayed = applicable("run-now", Matches.of(app, {"ids": [job.id]}))
    context = {"job": masker.job(job), "why": why, "can_run_now": bool(delayed.ids())}
    return Page(
        "job.html", context | {"allowed": allowed_in(job.state), "panels": _panels(app, job)}
    )


def _panels(app: Queuety, job: JobRecord) -> list[Page]:
    """Ask each plugin by itself, so that one that raises costs only its own panel."""
    given, panels = {"app": app, "job": job}, []
    for hook in reversed(app.plugins.hook.queuety_dashboard_job_panel.get_hookimpls()):
        try:
            panels.append(hook.function(*(given[name] for name in hook.argnames)))
        except Exception as error:
            log.exception("The plugin %s could not describe job %d", hook.plugin_name, job.id)
            panels.append(broken_panel(hook.plugin_name.split()[0], error))
    return [panel for panel in panels if panel]
