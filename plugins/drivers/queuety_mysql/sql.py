"""Pieces of SQL text. Values travel as `%s` parameters, which every MySQL library takes."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from queuety_mysql.tables import column_of

R = TypeVar("R", bound=Sequence[Any])

Execute: TypeAlias = Callable[[str, tuple[Any, ...]], list[Any]]

# Not UNIX_TIMESTAMP(NOW(6)), which is an hour out while the session's time zone repeats one.
NOW = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6)"

_PART_CHARACTERS = 2**20
"""Escaped and encoded, this much text still fits MariaDB's default packet of 16 MB."""
_PART_ROWS = 5000


def marks(count: int) -> str:
    """Return a list of parameters. An empty one matches nothing after IN."""
    return "(" + (", ".join(["%s"] * count) or "NULL") + ")"


def numbers(ids: Iterable[int]) -> str:
    """Return a list of ids as text, which is quicker than having each one escaped."""
    return "(" + (",".join(map(str, map(int, ids))) or "NULL") + ")"


def literal(text: str) -> str:
    """Quote a text for our own sessions, where only these two characters mean anything in one.

    PyMySQL looks every character up in a table, which is many times slower.
    """
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def parts(rows: Sequence[R]) -> Iterator[Sequence[R]]:
    """Cut rows into runs that each fit one statement."""
    start = size = 0
    for end, row in enumerate(rows):
        length = sum(map(operator.length_hint, filter(None, row)))  # A number has none.
        if end > start and (size + length > _PART_CHARACTERS or end - start == _PART_ROWS):
            yield rows[start:end]
            start, size = end, 0
        size += length
    if rows:
        yield rows[start:]


def insert(
    execute: Execute, table: str, names: Iterable[str], rows: Sequence[Any], tail: str = ""
) -> None:
    """Insert rows with one statement."""
    values = ",".join([marks(len(rows[0]))] * len(rows))
    text = f"INSERT INTO {table} ({', '.join(names)}) VALUES {values} {tail}"
    execute(text, tuple(itertools.chain.from_iterable(rows)))


def update_jobs(
    execute: Execute, names: Sequence[str], rows: Sequence[Sequence[Any]], shared: Mapping[str, Any]
) -> None:
    """Write to jobs. Each row is an id and the values of the named fields. All get those `shared`.

    A join to a table of values would cost a second pass over the jobs. Instead, INTERVAL finds a
    job's place among the sorted ids, by a binary search, and ELT gives the value in that place.
    """
    for part in parts(sorted(rows, key=operator.itemgetter(0))) if names or shared else ():
        ids, *columns = zip(*part, strict=True)
        listed, params = numbers(ids), [*shared.values()]
        changes = [f"{column_of(name)} = %s" for name in shared]
        for name, values in zip(map(column_of, names), columns, strict=True):
            if values.count(values[0]) == len(values):
                changes.append(f"{name} = %s")
                params.append(values[0])
            else:
                changes.append(f"{name} = ELT(INTERVAL(id, {listed[1:-1]}){', %s' * len(values)})")
                params += values
        execute(
            f"UPDATE queuety_jobs FORCE INDEX (PRIMARY) SET {', '.join(changes)} "
            f"WHERE id IN {listed}",
            tuple(params),
        )
