"""`queuety demo --web`: the dashboard, a worker, and a stream of jobs for them."""

import math
import random
import shlex
import threading
from concurrent.futures import Future
from pathlib import Path

from queuety_core import Queuety
from queuety_dashboard import create_app, serve
from queuety_demo.jobs import (
    BuildReport,
    ChargeCard,
    Checkout,
    Countdown,
    ImportPrices,
    Refund,
    SendEmail,
    Summarise,
    SyncShop,
)
from queuety_demo.sandbox import run_worker_during
from queuety_demo.screen import Screen
from queuety_flows import Batch, Graph
from queuety_schedule import set_schedule

_TRAFFIC_MINUTES = 30  # A forgotten demo must not fill the disk with mail.
_REVIEW = "The kettle came a day early, boils fast and is quiet, but its lid is hard to open."

_MORE_CONFIG = """\
threads = 12
shutdown_grace = 0

[queue.imports]
concurrency = 4
group_concurrency = 2

[logs]
store = true

[[middleware]]
use = "rate_limited"
jobs = ["demo.SendEmail"]
max = 5
window = 1

[[schedule]]
name = "mail-report"
job = "demo.BuildReport"
every = 60
"""


def run_web_demo(folder: Path, port: int, keep: bool) -> None:
    config, screen = folder / "queuety.toml", Screen()
    config.write_text(config.read_text() + _MORE_CONFIG)
    with Queuety(config=config) as app:
        create_app(app, authorize=lambda _: False)  # Fails early if the extra is missing.
        screen.heading("A worker runs a stream of example jobs. Ctrl-C stops the demo.")
        screen.line(
            ("Try pausing a queue, searching for order 1000, or approving a Refund.\n", "dim")
        )
        run_worker_during(
            app, lambda stopped: _push_until_stopped(app, _serve_in_thread(app, port), stopped)
        )
        screen.heading("What became of the jobs")
        screen.counts(app)
    if keep:
        screen.heading("The database and the mail are kept")
        screen.line((f"cd {shlex.quote(str(folder))}", "cyan"))


def _serve_in_thread(app: Queuety, port: int) -> Future[None]:
    """Serve until the process ends. The future gets the error, if serving fails."""
    server: Future[None] = Future()

    def run() -> None:
        try:
            serve(app, port=port)
            server.set_result(None)
        except Exception as error:
            server.set_exception(error)

    threading.Thread(target=run, name="queuety-dashboard", daemon=True).start()
    return server


def _push_until_stopped(app: Queuety, server: Future[None], stopped: threading.Event) -> None:
    set_schedule(app, "sync/corner-shop", SyncShop(shop="corner-shop", page=1), every=20)
    second = 0
    while not (server.done() or stopped.wait(1 if second else 0)):
        if second < _TRAFFIC_MINUTES * 60:
            _push_traffic(app, second)
        second += 1
    if server.done():
        server.result()


def _push_traffic(app: Queuety, second: int) -> None:
    order = 1000 + second
    busiest = round(4 + 2 * math.sin(second / 150))
    app.push_many(_emails(random.randint(0, busiest), f"Order {order} has shipped"))
    if second % 4 == 0:
        app.push(ChargeCard(order=order))
    if second % 5 == 0:
        app.push(Countdown(seconds=random.randint(8, 16)))
    if second % 10 == 0:
        app.push(Summarise(review=_REVIEW, is_service_busy=second % 60 == 30))
        app.push(Checkout(order=order))
        app.push_many(SyncShop(shop="bookshop", page=page) for page in (1, 2, 3))
    if second % 30 == 0:
        app.push_many(SyncShop(shop="megastore", page=page) for page in range(1, 25))
    if second % 20 == 0:
        app.push(ImportPrices(prices=["950", "n/a"]))
        app.push(BuildReport(), delay=30)
    if second % 45 == 0:
        Batch(_emails(25, "This week's offers"), then=BuildReport(), name="Newsletter").dispatch()
    if second % 60 == 0:
        app.push(Refund(order=order))
        _price_update(order).dispatch()


def _price_update(order: int) -> Graph:
    graph = Graph(name="Price update")
    prices = graph.add(ImportPrices(prices=["950", "1200"]))
    pause = graph.add(Countdown(seconds=20), after=prices)
    charge = graph.add(ChargeCard(order=order), after=prices)
    mail = graph.add(Batch(_emails(3, "Our new prices"), name="Tell buyers"), after=pause)
    graph.add(BuildReport(), after=[mail, charge])
    return graph


def _emails(count: int, subject: str) -> list[SendEmail]:
    numbers = random.sample(range(1, 1000), count)
    return [SendEmail(to=f"customer{number}@example.com", subject=subject) for number in numbers]
