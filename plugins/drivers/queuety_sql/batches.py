"""Turns a batch of rows into the parameters of statements, each of a bounded size.

Parsing is much of a statement's cost. So a value that all rows have is sent once, and the others go
in one JSON parameter, `rows`. Long texts would be slow to escape and parse. They are laid end to
end in the bytes `texts`, and a row says only where its own start, and how long they are.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pydantic_core

STATEMENT_BYTES = 2**20
"""About the most text that one statement carries. The server holds several copies of it."""
_LONG = 100
"""The average length from which a column's texts are quicker to send as bytes."""
_FEW = 256
"""Up to this many rows, measuring them takes less time than two round trips."""
_VALUE_BYTES = 8
"""What a value is taken to need in JSON, apart from its text."""


class Layout(NamedTuple):
    """How each column is sent. A row has an item for each short one, then two for each long one."""

    shared: tuple[str, ...] = ()
    short: tuple[str, ...] = ()
    long: tuple[str, ...] = ()


def as_json(value: Any) -> str:
    return pydantic_core.to_json(value).decode()


def fit_one_statement(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether these are few rows, which `Batch.parts` is sure not to split."""
    if len(rows) > _FEW:
        return False
    texts = [it for it in filter(None, itertools.chain.from_iterable(rows)) if isinstance(it, str)]
    return sum(map(len, texts)) + _VALUE_BYTES * len(rows) * (len(rows[0]) + 1) <= STATEMENT_BYTES


def _columns_of(rows: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    """`zip` would hold an iterator for each row, which sets off the garbage collector."""
    values = [*itertools.chain.from_iterable(rows)]
    if len(values) != width * len(rows):
        raise ValueError(f"Each row must have {width} values.")
    return [values[column::width] for column in range(width)]


@dataclasses.dataclass
class Batch:
    """One or more rows, by column. With `ids` they are sent as a JSON object, or else as a list."""

    size: int
    shared: dict[str, Any]
    varying: dict[str, Sequence[Any]]
    ids: Sequence[int] = ()

    @classmethod
    def of(cls, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> "Batch":
        columns = _columns_of(rows, len(names))
        batch = cls._of_columns(names, columns, len(rows))
        if not batch.varying and len(rows) > 1:  # Something must tell how many rows there are.
            del batch.shared[names[0]]
            batch.varying[names[0]] = columns[0]
        return batch

    @classmethod
    def by_id(cls, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> "Batch":
        """Each row has an id before its values."""
        ids, *columns = _columns_of(rows, 1 + len(names))
        return cls._of_columns(names, columns, len(rows), ids)

    @classmethod
    def _of_columns(
        cls, names: Sequence[str], columns: Sequence[Any], size: int, ids: Sequence[int] = ()
    ) -> "Batch":
        batch = cls(size, {}, {}, ids)
        for name, values in zip(names, columns, strict=True):
            if values[0] == values[-1] and values.count(values[0]) == size:
                batch.shared[name] = values[0]
            else:
                batch.varying[name] = values
        return batch

    def values_of(self, name: str) -> Sequence[Any]:
        return self.varying.get(name) or [self.shared[name]]

    def parts(self, encoding: str) -> Iterator[tuple[Layout, dict[str, Any]]]:
        """Yield the layout and the parameters of each statement that it takes."""
        lengths = {
            name: sum(map(len, filter(None, values)))
            for name, values in self.varying.items()
            if isinstance(next(filter(None, values), None), str)
        }
        total = sum(lengths.values()) + _VALUE_BYTES * self.size * (len(self.varying) + 1)
        if total <= STATEMENT_BYTES or self.size == 1:
            long = tuple(name for name, length in lengths.items() if length >= _LONG * self.size)
            yield self._encoded(long, encoding)
            return
        step = max(self.size * STATEMENT_BYTES // (2 * total), 1)
        for start in range(0, self.size, step):
            cut = slice(start, start + step)
            varying = {name: values[cut] for name, values in self.varying.items()}
            part = Batch(min(step, self.size - start), self.shared, varying, self.ids[cut])
            yield from part.parts(encoding)

    def _encoded(self, long: tuple[str, ...], encoding: str) -> tuple[Layout, dict[str, Any]]:
        short = tuple(name for name in self.varying if name not in long)
        items = [self.varying[name] for name in short]
        params = {f"p_{name}": value for name, value in self.shared.items()}
        texts: list[bytes] = []
        end = 1
        for name in long:
            encoded = [text and text.encode(encoding) for text in self.varying[name]]
            *starts, end = itertools.accumulate([len(e) if e else 0 for e in encoded], initial=end)
            items += [starts, [None if text is None else len(text) for text in encoded]]
            texts += filter(None, encoded)
        if long:
            params["p_texts"] = b"".join(texts)
        if self.ids:
            rows: Any = dict(itertools.zip_longest(self.ids, zip(*items, strict=True)))
        else:
            rows = items[0] if len(items) == 1 else [*zip(*items, strict=True)]
        params["p_rows"] = as_json(rows)
        return Layout(tuple(self.shared), short, long), params
