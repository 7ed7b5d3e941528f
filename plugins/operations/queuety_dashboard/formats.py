"""How values are written for people."""

import json
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from queuety_search import span

clock: ContextVar[Callable[[], float]] = ContextVar("clock")
"""Gives the database's time, which stored moments are on. This host's may differ."""

_MOST_JSON = 200_000
_QUEUES_NAMED = 5


def number(count: int) -> str:
    return f"{count:,}"


def by_queue(counts: Counter[str]) -> str:
    """Say how many jobs are in each of the fullest queues."""
    places = [f'{n:,} in the queue "{queue}"' for queue, n in counts.most_common(_QUEUES_NAMED)]
    return ", ".join(places + ["and more in other queues"] * (len(counts) > _QUEUES_NAMED))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "—"
    if seconds < 0.001:
        return "<1ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 9.95 else span(seconds)


def ago(moment: datetime | float | None) -> Markup:
    if moment is None:
        return Markup("—")
    if not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    seconds = round(clock.get()() - moment.timestamp())
    words = f"{span(seconds)} ago" if seconds > 0 else f"in {span(-seconds)}" if seconds else "now"
    exact = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        moment.isoformat(), exact, words
    )


def indented(value: Any) -> str:
    """Write JSON here, since a browser would round big integers."""
    text = ""
    for piece in json.JSONEncoder(indent=2, ensure_ascii=False, default=str).iterencode(value):
        text += piece
        if len(text) > _MOST_JSON:
            return f"{text[:_MOST_JSON]}\n… cut after {_MOST_JSON:,} characters. The API has all."
    return text


def preview(value: Any) -> str:
    """Write the start of a value on one line."""
    pairs = list(value.items())[:12] if isinstance(value, dict) else [(None, value)]
    words = [(key, json.dumps(item, ensure_ascii=False, default=str)) for key, item in pairs]
    return cut(", ".join(text if key is None else f"{key}: {text}" for key, text in words), 160)


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def elided(name: str, most: int) -> str:
    """Shorten a name in its middle, since names that are alike often differ at the end."""
    tail = (most - 1) // 2
    return name if len(name) <= most else f"{name[: most - 1 - tail]}…{name[-tail:]}"
