"""The jobs that need version 0.2.0."""

import logging
import os
import signal
from pathlib import Path

from jobs import AGES, act, add, hang, quote, record

from queuety_core import Defer, Dispatchable, Limit, Query, current, job
from queuety_durable import ChildFailed, child, step, wait_for
from queuety_events import emit
from queuety_flows import Batch
from queuety_rate_limited import RateLimited, RetryAfter
from queuety_without_overlapping import WithoutOverlapping

_RUNNING_BOOKS = Query(statuses=["processing"], queue="books")


@job
def describe(text: str):
    run = current()
    record("describe", text=text)
    if text == "hang":
        hang()
    return {"text": text, "group": run.group, "meta": run.meta}


class Ask(Dispatchable):
    tokens: int

    def middleware(self):
        return [RateLimited(10, AGES, "tokens", cost=self.tokens)]

    def handle(self):
        record("ask")


class AskBriefly(Ask):
    def middleware(self):
        return [RateLimited(10, 60, "tokens a minute", cost=self.tokens)]


@job(middleware=[RateLimited(100, 60, "refusing")])
def refused():
    if Path("making").exists():
        raise RetryAfter(3600)


class ClosesForAges:
    """`RetryAfter` closes a limit for a month at most."""

    def handle(self, job, next):
        limit = Limit("closed", "the closed limit", capacity=100, lapse=AGES)
        current().spend(limit)
        next(job)
        current().close_limit(limit, AGES)
        raise Defer()


@job(middleware=[ClosesForAges()])
def shut_out():
    pass


class Book(Dispatchable):
    """A worker reserves the locks of such quick jobs before it starts them."""

    account: int

    def middleware(self):
        return [WithoutOverlapping(f"account {self.account}", release_after=None)]

    def handle(self):
        if Path("making").exists():
            rows = current().app.driver.select(_RUNNING_BOOKS)
            if sum("reserved" in (row.holds or "") for row in rows) > 1:
                os.killpg(os.getpgid(os.getppid()), signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)
        else:
            record("book")


@job
def parent(kind: str):
    app = current().app
    work = {
        "done": quote.job(),
        "pending": app.prepare(add.job(5), queue="later"),
        "flow": Batch([quote.job(), app.prepare(add.job(6), queue="later")]),
        "unstored": act.job("unstorable"),
    }
    try:
        result = child("work", work[kind])
    except ChildFailed as error:
        result = error.state
    wait_for("go")
    return repr(result)


@job
def talk():
    def say(word):
        emit({"word": word})
        logging.getLogger("shop").warning("Said %s", word)

    step("first", lambda: say("one"))
    wait_for("go")
    step("second", lambda: say("two"))
