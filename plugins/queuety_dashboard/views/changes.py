"""The buttons: retry, cancel, delete, pause, resume, process and reset."""

from functools import partial
from urllib.parse import urlencode

from queuety_core import as_name
from queuety_dashboard import actions, inputs
from queuety_dashboard.contract import Answer, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts, job_count, total
from queuety_dashboard.formats import counted


def routes(counts: Counts) -> list[Route]:
    found = [
        Route("/queues/pause", _pause, "POST"),
        Route("/queues/resume", _resume, "POST"),
        Route("/queues/reset", partial(_ask_reset, counts)),
        Route("/queues/reset", partial(_reset, counts), "POST"),
        Route("/process", partial(_process, counts), "POST"),
    ]
    for action in actions.PAST_TENSE:
        found += [
            Route(f"/jobs/{{id:int}}/{action}", partial(_one, action), "POST"),
            Route(f"/jobs/selected/{action}", partial(_selected, action), "POST"),
            Route(f"/jobs/matching/{action}", partial(_ask_matching, counts, action)),
            Route(f"/jobs/matching/{action}", partial(_matching, action), "POST"),
        ]
    return found


def _one(action: str, visit: Visit) -> Redirect:
    job = visit.params["id"]
    actions.change_one(visit.app, action, job)
    return Redirect(
        "/jobs" if action == "delete" else None, f"{actions.PAST_TENSE[action]} job {job}."
    )


def _selected(action: str, visit: Visit) -> Redirect:
    boxes = [name.removeprefix("job-") for name in visit.form if name.startswith("job-")]
    ids = [inputs.whole_number(box, "An id") for box in boxes]
    changed = actions.change_many(visit.app, action, {"ids": ids} if ids else {})
    rest = f" The state of {len(ids) - changed} did not allow it." if changed < len(ids) else ""
    return Redirect(notice=f"{actions.PAST_TENSE[action]} {counted(changed)}.{rest}")


def _ask_matching(counts: Counts, action: str, visit: Visit) -> Page:
    chosen = inputs.filter_texts(visit.query)
    search = partial(actions.change_many, visit.app, action, inputs.filters(chosen), dry_run=True)
    count = counts.search((action, *chosen.items()), search)
    return Page("confirm.html", {"action": action, "count": count, "chosen": chosen})


def _matching(action: str, visit: Visit) -> Redirect:
    spread = inputs.seconds(visit.form.get("spread") or "0", "spread")
    changed = actions.change_many(visit.app, action, inputs.filters(visit.form), spread=spread)
    back = f"/jobs?{urlencode(inputs.filter_texts(visit.form))}"
    return Redirect(back, f"{actions.PAST_TENSE[action]} {counted(changed)}.")


def _pause(visit: Visit) -> Redirect:
    visit.app.pause(queue := visit.form.get("queue", ""))
    return Redirect(notice=f'Paused "{queue}". Its running jobs will finish.')


def _resume(visit: Visit) -> Redirect:
    visit.app.resume(queue := visit.form.get("queue", ""))
    return Redirect(notice=f'Resumed "{queue}".')


def _process(counts: Counts, visit: Visit) -> Redirect:
    if chosen := visit.form.get("queue"):
        names = [chosen]
    else:
        queues = sorted(counts.queues(), key=lambda queue: -(queue.oldest_wait or 0))
        names = [queue.name for queue in queues]
    if job := actions.process_next(visit.app, names):
        return Redirect(f"/?ran={job.id}")
    return Redirect("/", "No job ran: none is ready in an unpaused queue and known to this server.")


def _ask_reset(counts: Counts, visit: Visit) -> Page:
    return _reset_form(counts, visit.query.get("queue", ""), mistyped=False)


def _reset(counts: Counts, visit: Visit) -> Answer:
    queue = visit.form.get("queue", "")
    if visit.form.get("confirm") != queue:
        return _reset_form(counts, queue, mistyped=True)
    deleted, left = actions.reset(visit.app, queue)
    rest = f" Still stopping: {counted(left)}." if left else ""
    return Redirect("/", f'Deleted {counted(deleted)} from "{queue}".{rest}')


def _reset_form(counts: Counts, queue: str, mistyped: bool) -> Page:
    name = as_name(queue, "queue")
    stats = total([found for found in counts.queues() if found.name == name])
    context = {"queue": queue, "stats": stats, "count": job_count(stats), "mistyped": mistyped}
    return Page("reset.html", context, 400 if mistyped else 200)
