"""A job's stored `meta`, which holds the user's values and also the job's group and options."""

import json
from typing import Any, NamedTuple

from queuety_core.model.keys import GROUP, OPTIONS


class StoredMeta(NamedTuple):
    """The parts of the column."""

    values: dict[str, Any]
    group: str | None = None
    options: dict[str, Any] | None = None
    """Those that plugins declare."""

    @classmethod
    def parse(cls, text: str | None) -> "StoredMeta":
        values = json.loads(text) if text else {}
        return cls(values, values.pop(GROUP, None), values.pop(OPTIONS, None))

    def text(self) -> str | None:
        ours = {GROUP: self.group, OPTIONS: self.options}
        whole = self.values | {key: value for key, value in ours.items() if value}
        return json.dumps(whole, ensure_ascii=False, separators=(",", ":")) if whole else None


# Most jobs have neither, and a search of the text shows that far quicker than parsing does.


def group_in(text: str | None) -> str | None:
    return StoredMeta.parse(text).group if text and GROUP in text else None


def options_in(text: str | None) -> dict[str, Any]:
    return (StoredMeta.parse(text).options or {}) if text and OPTIONS in text else {}
