"""Tables for people and JSON for programs. Stored text is shown as text, never as markup."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

import click

from queuety_core import one_line

F = TypeVar("F", bound=Callable[..., Any])


def json_option(command: F) -> F:
    """Add `--json` to a click command, as its argument `as_json`."""
    return click.option("--json", "as_json", is_flag=True, help="Print JSON.")(command)


def print_json(value: object, *, indent: int | None = 2) -> None:
    """Print a value as JSON. It may hold dataclasses and datetimes."""
    click.echo(json.dumps(value, indent=indent, default=_jsonable))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, clip: bool = False
) -> None:
    """Print each row on one line. None is left blank, and numbers are set to the right.

    With `clip`, lines are cut to a terminal's width. A pipe always gets them whole.
    """
    # rich's own Table breaks ids and names across lines, where they cannot be copied or grepped.
    from rich.cells import cell_len

    body, titled = list(rows), any(headers)
    lines = [[_cell(value) for value in row] for row in [headers] * titled + body]
    for index in range(len(headers)):
        is_number = titled and any(type(row[index]) is int for row in body)
        if is_number or index < len(headers) - 1:
            width = max((cell_len(line[index]) for line in lines), default=0)
            for line in lines:
                gap = " " * (width - cell_len(line[index]))
                line[index] = gap + line[index] if is_number else line[index] + gap
    texts = ["  ".join(line).rstrip() for line in lines]
    for number, text in enumerate(_clipped(texts) if clip else texts):
        click.echo(click.style(text, bold=True) if titled and number == 0 else text)


def _clipped(lines: list[str]) -> Iterator[str]:
    from rich.console import Console
    from rich.text import Text

    console = Console()
    for text in map(Text, lines):
        if console.is_terminal:
            text.truncate(console.width, overflow="ellipsis")
        yield text.plain


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S %Z}"
    return "" if value is None else one_line(str(value))


def _jsonable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        return {name: getattr(value, name) for name in shown}
    raise TypeError(f"A {type(value).__name__} cannot be printed as JSON.")
