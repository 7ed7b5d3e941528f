"""The buttons that act on a queue: pause, resume, process and reset."""

from collections import Counter
from functools import partial
from typing import Any
from urllib.parse import urlencode

from queuety_core import Query, Queuety, as_name
from queuety_dashboard import actions, inputs, matches
from queuety_dashboard.contract import FormError, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts
from queuety_search import counted


def routes(counts: Counts) -> list[Route]:
    return [
        Route("/queues/pause", _pause, "POST"),
        Route("/queues/resume", _resume, "POST"),
        Route("/queues/reset", partial(_ask_reset, counts)),
        Route("/queues/reset", _reset, "POST"),
        Route("/process", partial(_process, counts), "POST"),
    ]


def _pause(visit: Visit) -> Redirect:
    visit.app.pause(queue := visit.form.get("queue", ""))
    return Redirect(notice=f'Paused "{queue}". Its running jobs will finish.')


def _resume(visit: Visit) -> Redirect:
    visit.app.resume(queue := visit.form.get("queue", ""))
    return Redirect(notice=f'Resumed "{queue}".')


def _process(counts: Counts, visit: Visit) -> Redirect:
    if chosen := visit.form.get("queue"):
        names, kept = [chosen], {"queue": chosen}
    else:
        queues = sorted(counts.queues(), key=lambda queue: -(queue.oldest_wait or 0))
        names, kept = [queue.name for queue in queues], {}
    if job := actions.process_next(visit.app, names):
        return Redirect(f"/?{urlencode({'ran': job.id, **kept})}")
    notice = "No job ran: none is ready in an unpaused queue and known to this server."
    return Redirect(f"/?{urlencode(kept)}" if kept else "/", notice)


def _ask_reset(counts: Counts, visit: Visit) -> Page:
    queue = as_name(visit.query.get("queue", ""), "queue")
    return Page("reset.html", counts.search(("reset", queue), lambda _: _preview(visit.app, queue)))


def _preview(app: Queuety, queue: str) -> dict[str, Any]:
    """A job never changes its queue, so the newest id is enough to fix which jobs are meant."""
    newest = matches.newest_id(app)
    query, states = Query(queue=queue, before=newest + 1), Counter[str]()
    for (status,), count in app.count(query, ["status"]).items():
        states[matches.state_of(status)] += count
    jobs = matches.Matches.of(app, {"queue": queue}).before(newest + 1)
    side_effects = actions.side_effects(app, "delete", jobs)
    return {"queue": queue, "newest": newest, "states": states, "side_effects": side_effects}


def _reset(visit: Visit) -> Redirect:
    queue, newest = visit.form.get("queue", ""), visit.form.get("newest")
    if visit.form.get("confirm", "").strip() != queue.strip():
        page = f"/queues/reset?{urlencode({'queue': queue})}"
        problem = "That is not the queue's name. Nothing was deleted."
        raise FormError({"confirm": problem}, page=page)
    effect = actions.reset(visit.app, queue, None if newest is None else inputs.job_id(newest))
    rest = f" Still stopping: {counted(effect.stopping)}." if effect.stopping else ""
    return Redirect("/", f'Deleted {counted(effect.changed)} from "{queue}".{rest}')
