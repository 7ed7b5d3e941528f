"""The dashboard's page of jobs by name, and the same as JSON."""

from typing import Literal

from pydantic import BaseModel

from queuety_dashboard import Page, Route, Text, Visit
from queuety_history import cells
from queuety_history.report import Order, report


class _Query(BaseModel):
    period: Literal["hour", "day", "week"] = "hour"
    order: Order = "runs"


class _PageQuery(_Query, extra="allow"):
    """A link to a page may have picked up other parameters."""


def routes() -> list[Route]:
    return [Route("/history", _page, nav="History"), Route("/api/history", _json)]


def _page(visit: Visit) -> Page:
    asked = visit.query_as(_PageQuery)
    extras = {"periods": cells.PERIODS, "most_names": cells.MOST_NAMES}
    return Page(
        "queuety_history:history.html", report(visit.app, asked.period, asked.order) | extras
    )


def _json(visit: Visit) -> Text:
    asked = visit.query_as(_Query)
    return Text.json(report(visit.app, asked.period, asked.order))
