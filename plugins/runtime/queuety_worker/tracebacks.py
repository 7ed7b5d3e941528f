"""Writes tracebacks as Python does, but formats each stack only once.

When jobs fail by the thousand, they fail in a few places. Reading and parsing the source of each
frame would take longer than all else that is done for such a job.
"""

import traceback
from types import CodeType, TracebackType
from typing import Any

_MOST_STACKS = 256


class _Stack(traceback.StackSummary):
    """A stack that is already text."""

    def __init__(self, first: TracebackType | None) -> None:
        super().__init__(frames := traceback.extract_tb(first))
        self._lines = frames.format()

    def format(self, **_: Any) -> list[str]:
        return self._lines


_stacks: dict[tuple[tuple[CodeType, str, int], ...], _Stack] = {}


def format_exception(
    kind: type[BaseException], error: BaseException, first: TracebackType | None
) -> list[str]:
    """As `traceback.format_exception`."""
    whole = traceback.TracebackException(kind, error, first, limit=0, compact=True)
    parts: list[tuple[traceback.TracebackException, Any]] = [(whole, error)]
    for part, raised in parts:
        part.stack = _stack_from(first if part is whole else raised.__traceback__)
        links = [(part.__cause__, raised.__cause__), (part.__context__, raised.__context__)]
        links += zip(part.exceptions, raised.exceptions, strict=True) if part.exceptions else ()
        parts += [(linked, its) for linked, its in links if linked]
    return [*whole.format()]


def _stack_from(first: TracebackType | None) -> _Stack:
    places, step = [], first
    while step:
        code = step.tb_frame.f_code  # The same code in two files is equal.
        places.append((code, code.co_filename, step.tb_lasti))
        step = step.tb_next
    if (stack := _stacks.get(key := tuple(places))) is None:
        if len(_stacks) >= _MOST_STACKS:
            _stacks.clear()
        stack = _stacks[key] = _Stack(first)
    return stack
