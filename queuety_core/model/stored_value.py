"""A value as the database holds it."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple


class StoredValue(NamedTuple):
    """Plain JSON, which anyone can read, and the marks that make it the same Python value again.

    The marks are JSON too, and most values have none. The codec defines their form.
    """

    text: str
    marks: str | None = None

    @classmethod
    def unstored(cls, reason: str) -> "StoredValue":
        """Return what stands in for a value that could not be written."""
        return cls("null", json.dumps({"unstored": reason}))

    @classmethod
    def from_cell(cls, cell: Mapping[str, Any]) -> "StoredValue":
        """Return the value that was given to `Transaction.set` or `Run.write`, from its cell."""
        marks = cell.get("marks")
        return cls(json.dumps(cell["json"]), json.dumps(marks) if marks else None)

    @property
    def as_cell(self) -> str:
        """The JSON of a cell that holds this value."""
        return f'{{"json":{self.text},"marks":{self.marks or "null"}}}'

    @property
    def why_unstored(self) -> str | None:
        """The reason that was given to `unstored`, if this stands in for a value."""
        return json.loads(self.marks).get("unstored") if self.marks else None
