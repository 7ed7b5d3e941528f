"""Pieces of SQL text. Values travel as `%s` parameters, which every MySQL library takes."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

R = TypeVar("R", bound=Sequence[Any])

Execute: TypeAlias = Callable[[str, tuple[Any, ...]], list[Any]]

# Not UNIX_TIMESTAMP(NOW(6)), which is an hour out while the session's time zone repeats one.
NOW = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6)"

_PART_CHARACTERS = 2**20
"""Escaped and encoded, this much text still fits MariaDB's default packet of 16 MB."""
_PART_ROWS = 5000

_JSON_TYPES = {
    **dict.fromkeys(["attempts", "losses", "max_attempts", "token"], "BIGINT"),
    **dict.fromkeys(["unique_until_started", "cancelling", "begun", "alone"], "TINYINT"),
    **dict.fromkeys(["available_at", "lease_until", "started_at", "finished_at"], "DOUBLE"),
    **dict.fromkeys(["unfit_since", "progress"], "DOUBLE"),
}
_JSON_TEXT = "LONGTEXT CHARACTER SET utf8mb4"


def marks(count: int) -> str:
    """Return a list of parameters. An empty one matches nothing after IN."""
    return "(" + (", ".join(["%s"] * count) or "NULL") + ")"


def numbers(ids: Iterable[int]) -> str:
    """Return a list of ids as text, which is quicker than having each one escaped."""
    return "(" + (",".join(map(str, map(int, ids))) or "NULL") + ")"


def parts(rows: Sequence[R]) -> Iterator[Sequence[R]]:
    """Cut rows into runs that each fit one statement."""
    start = size = 0
    for end, row in enumerate(rows):
        length = sum([len(value) for value in row if isinstance(value, str)])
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


def split_columns(
    names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> tuple[dict[str, Any], dict[str, Sequence[Any]]]:
    """Return the columns that are equal in all rows, which are sent once, and then the others."""
    same, varying = {}, {}
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        if values.count(values[0]) == len(values):
            same[name] = values[0]
        else:
            varying[name] = values
    return same, dict(varying)


def update_jobs(execute: Execute, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Write to jobs. Each row is an id, and then the values of the named columns."""
    for part in parts(rows) if names else ():
        ids = [row[0] for row in part]
        same, varying = split_columns(names, [row[1:] for row in part])
        changes = [f"j.{name} = %s" for name in same] + [f"j.{n} = r.{n}" for n in varying]
        jobs, change = "queuety_jobs AS j FORCE INDEX (PRIMARY)", "SET " + ", ".join(changes)
        if varying:
            table = json.dumps([*zip(ids, *map(_for_json, varying.items()), strict=True)])
            source = f"{_json_table(varying)} STRAIGHT_JOIN {jobs} ON j.id = r.id"
            execute(f"UPDATE {source} {change}", (table, *same.values()))
        else:
            execute(f"UPDATE {jobs} {change} WHERE j.id IN {numbers(ids)}", (*same.values(),))


def _json_table(names: Iterable[str]) -> str:
    columns = "".join(
        f", {name} {_JSON_TYPES.get(name, _JSON_TEXT)} PATH '$[{place}]' ERROR ON ERROR"
        for place, name in enumerate(names, 1)
    )
    return f"JSON_TABLE(%s, '$[*]' COLUMNS (id BIGINT PATH '$[0]'{columns})) AS r"


def _for_json(column: tuple[str, Sequence[Any]]) -> Sequence[Any]:
    name, values = column
    kind = _JSON_TYPES.get(name)
    if kind == "DOUBLE":  # As text, since MySQL's JSON parser rounds the last digit of a number.
        return [None if value is None else repr(value) for value in values]
    return [*map(int, values)] if kind == "TINYINT" else values
