"""Turns steps' values into their stored form and back, and says what happens when that fails."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from queuety_core import Fail, PayloadError, StoredValue, current

StepFunction = Callable[[], object]

_WHAT = "Its value"
_NO_ANNOTATION = "A lambda has no annotation, but functools.partial(function, ...) keeps one. "


def encode(value: object, function: StepFunction) -> StoredValue:
    """The step has acted, so a value that is refused leaves a record too, which says why."""
    try:
        return current().app.encode(value, _WHAT, returned_by=function)
    except PayloadError as error:
        return StoredValue.unstored(str(error))
    except Exception as error:  # Encoding runs the user's own code, such as an annotation.
        return StoredValue.unstored(f"Writing it raised {error!r:.200}.")


def decode(name: str, stored: StoredValue, function: StepFunction) -> Any:
    """Return a new copy of a step's value, or raise `Fail`: no further attempt could get it."""
    if why := stored.why_unstored:
        is_lambda = getattr(function, "__name__", None) == "<lambda>"
        raise Fail(
            f'The step "{name}" ran, but what it returned cannot be stored. {why} '
            f"{_NO_ANNOTATION if is_lambda else ''}"
            "A retry calls the step again only if it has been undone or renamed."
        )
    try:
        return current().app.decode(stored, _WHAT, returned_by=function)
    except PayloadError as error:
        raise Fail(f'What the step "{name}" returned cannot be read. {error}') from None


def read(name: str, cell: Mapping[str, Any], function: StepFunction) -> Any:
    """As `decode`, but plain JSON, which most values are, is given as the cell holds it."""
    return decode(name, StoredValue.from_cell(cell), function) if cell["marks"] else cell["json"]


def plain(cell: Mapping[str, Any] | None) -> Any:
    """Return the JSON in a value's cell, for showing to people."""
    return cell["json"] if cell else None


class UnstoredValue:
    """What an undo is given if its step's value could not be stored, or cannot be read.

    An undo that needs no value runs as usual. To use this as if it were the value raises `Fail`.
    """

    def __init__(self, why_unstored: str, idempotency_key: str) -> None:
        self.why_unstored = why_unstored
        self.idempotency_key = idempotency_key
        """The key that the step had, by which the service that it called can find the effect."""

    def __repr__(self) -> str:
        return "<UnstoredValue>"

    def _refuse(self, *_: object) -> NoReturn:
        raise Fail(
            "An undo used its step's value, but was given an UnstoredValue. Have it check for "
            f"that with isinstance, and retry this job. {self.why_unstored}"
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # Libraries probe any object for such names.
            raise AttributeError(name)
        self._refuse()

    __bool__ = __eq__ = __getitem__ = __iter__ = __len__ = __str__ = _refuse
