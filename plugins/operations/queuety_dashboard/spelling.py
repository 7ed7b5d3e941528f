"""Finds the stored spellings of what was typed into a filter.

Filters match exactly, which a button that deletes needs. People type `chargecard ` for
`jobs.ChargeCard`, so a list that comes out empty looks for what they may have meant.
"""

import re
from collections.abc import Mapping

from queuety_core import Grouping, Query, Queuety

_COLUMNS: tuple[Grouping, ...] = ("queue", "name", "error_class")
_RECENT_ERRORS = Query(statuses=["failed", "delayed"], order="newest", limit=500)


def alternatives(app: Queuety, chosen: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the likely meanings of each filter whose text is not stored as it was typed."""
    found: dict[str, list[str]] = {
        column: _alike(chosen[column], _stored(app, column))
        for column in _COLUMNS
        if column in chosen
    }
    found |= {name: [chosen[name].strip()] for name in ("text", "group") if name in chosen}
    if "error" in chosen:
        found["error"] = _in_errors(app, chosen["error"])
    return {name: texts for name, texts in found.items() if texts and chosen[name] not in texts}


def _stored(app: Queuety, column: Grouping) -> list[str]:
    return sorted(value for (value,) in app.driver.count(Query(), [column]) if value)


def _alike(typed: str, stored: list[str]) -> list[str]:
    """Ignore case, outer spaces and a module's name. Failing that, take any part of a name."""
    word = typed.strip().casefold()
    whole = [name for name in stored if f".{name.casefold()}".endswith(f".{word}")]
    return whole or [name for name in stored if word in name.casefold()]


def _in_errors(app: Queuety, typed: str) -> list[str]:
    """Drivers search errors in the same case only, so look at a sample, and at every class."""
    word = typed.strip()
    pattern = re.compile(re.escape(word), re.IGNORECASE)
    errors = [row.error or "" for row in app.driver.select(_RECENT_ERRORS, bodies=False)]
    hits = map(pattern.search, [*errors, *_stored(app, "error_class")])
    return sorted({hit[0] for hit in hits if hit}) or [word]
