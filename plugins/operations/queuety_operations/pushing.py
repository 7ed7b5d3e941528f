"""`queuety push`."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from queuety_core import (
    SECONDS,
    InvalidArgument,
    PayloadError,
    Queuety,
    command_plugins,
    json_option,
    pass_app,
    print_json,
)
from queuety_operations.filters import json_or_text


class _WithPluginsFlags(click.Command):
    """Adds the flags that plugins' options bring."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        # click matches parameters by identity, so every call must give the same ones.
        if __name__ not in ctx.meta:
            ctx.meta[__name__] = _flags(ctx)
        *own, help_option = super().get_params(ctx)
        return [*own, *ctx.meta[__name__], help_option]


@click.command(cls=_WithPluginsFlags)
@click.argument("name")
@click.argument("payload", metavar="[JSON]", default="{}")
@click.option("--queue", metavar="QUEUE", help="Default: the job's own.")
@click.option("--delay", type=SECONDS, help="Such as 90, 15m or 2h.")
@click.option("--priority", type=int, metavar="N", help="Higher runs first.")
@click.option("--group", metavar="NAME", help="Groups take equal turns in a queue.")
@click.option(
    "--option",
    "others",
    metavar="NAME=VALUE",
    multiple=True,
    help="Any other option, such as a plugin's. VALUE is JSON, or else text. May be repeated.",
)
@click.option("--unchecked", is_flag=True, help="Push even if no imported module defines the job.")
@json_option
@pass_app
def push(
    app: Queuety,
    name: str,
    payload: str,
    others: tuple[str, ...],
    unchecked: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Push a job, and print its id. Give - as JSON to read it from standard input."""
    if not unchecked:
        app.job_type(name)
    values = _parse_payload(sys.stdin.buffer.read() if payload == "-" else payload)
    job = app.push(name, values, **_options(flags, others))
    print_json({"id": job} if as_json else job)
    if not app.driver.shared:
        click.echo(f"Warning: a job in {app.driver.location} ends with this command.", err=True)


def _flags(ctx: click.Context) -> list[click.Option]:
    plugins, flags = command_plugins(ctx), []
    taken = {name for parameter in ctx.command.params for name in (parameter.name, *parameter.opts)}
    for name in plugins.offered("queuety_options"):
        flag, spelt = (
            plugins.resolve("queuety_options", "option", name).flag,
            name.replace("_", "-"),
        )
        if flag and taken.isdisjoint([name, f"--{spelt}"]):
            read = flag.parse and partial(_read, flag.parse)
            flags.append(
                click.Option(
                    [f"--{spelt}", name], callback=read, metavar=flag.metavar, help=flag.help
                )
            )
    return flags


def _read(parse: Any, ctx: click.Context, flag: click.Parameter, text: str | None) -> Any:
    return None if text is None else parse(text, flag.opts[0])


def _options(flags: dict[str, Any], others: Sequence[str]) -> dict[str, Any]:
    options = {name: value for name, value in flags.items() if value is not None}
    for text in others:
        name, equals, value = text.partition("=")
        name = name.replace("-", "_")
        if not equals:
            raise InvalidArgument(f"--option takes NAME=VALUE, not {text!r:.60}.")
        if name in options:
            raise InvalidArgument(f'The option "{name}" is given twice.')
        if name in ("self", "job", "payload", "connection"):  # The other arguments of `push`.
            raise InvalidArgument(f'There is no option "{name}".')
        options[name] = json_or_text(value)
    return options


def _parse_payload(text: str | bytes) -> dict[str, Any]:
    example = """'{"to": "a@example.com"}'"""
    try:
        values = json.loads(text)
    except RecursionError:
        raise PayloadError("The payload is nested too deeply.") from None
    except ValueError as error:
        raise PayloadError(
            f"The payload is not valid JSON ({error}). Quote it for the shell, as in {example}."
        ) from None
    if not isinstance(values, dict):
        raise PayloadError(f"The payload must be a JSON object, such as {example}.")
    return values
