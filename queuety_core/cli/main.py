"""The command group: global options, plugins' commands, and errors as one line."""

import dataclasses
import gc
import io
import json
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import (
    ConfigError,
    InvalidArgument,
    PayloadError,
    QueuetyError,
    UnknownJob,
    suggestion,
)
from queuety_core.cli.global_options import GlobalOptions
from queuety_core.config.files import plugins_for
from queuety_core.config.plugins import Plugins

_BAD_USAGE = (ConfigError, InvalidArgument, PayloadError, UnknownJob)
_WHERE_URL_GOES = "The queue's URL goes before the command, as in: queuety --url URL stats"


class _Commands(click.Group):
    """Adds the plugins' commands to `plugins`, which works whatever state the plugins are in."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *command_plugins(ctx).offered("queuety_commands")})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or cmd_name not in self.list_commands(ctx):
            return self.commands.get(cmd_name)
        command: click.Command
        try:
            command = command_plugins(ctx).resolve("queuety_commands", "command", cmd_name)
        except ConfigError:
            command = click.Command(cmd_name, help="Offered by two plugins, so it cannot run.")
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        if name in self.commands or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        if name not in (names := self.list_commands(ctx)):
            hint = suggestion(name, names) + command_plugins(ctx).absences()
            ctx.fail(one_line(f'There is no command "{name}".{hint}'))
        return name, command_plugins(ctx).resolve("queuety_commands", "command", name), args[1:]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if (option := getattr(error, "option_name", None)) in ("--config", "--url"):
                advice = f"{option} goes before the command, as in: queuety {option} ..."
                ctx.fail(f"{advice} {ctx.invoked_subcommand}")
            # A misplaced URL is quoted back, and any part of it may be a password.
            start, is_url, _ = error.format_message().partition("://")
            if is_url:
                raise click.UsageError(f"{start}://...\n{_WHERE_URL_GOES}", error.ctx) from None
            raise
        except QueuetyError as error:
            click.echo(f"Error: {one_line(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, _BAD_USAGE) else 1)


def command_plugins(ctx: click.Context) -> Plugins:
    """Return the plugins that a command's app will have, while its arguments are being read."""
    if "queuety.plugins" not in ctx.meta:
        try:
            ctx.meta["queuety.plugins"] = plugins_for(ctx.find_root().params.get("config"))
        except ConfigError:
            # A broken configuration must not hide the help. The command itself will report it.
            ctx.meta["queuety.plugins"] = Plugins()
    loaded: Plugins = ctx.meta["queuety.plugins"]
    return loaded


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    metavar="FILE",
    is_eager=True,
    help="The config file. Default: ./queuety.toml.",
)
@click.option("--url", metavar="URL", help="The database, such as sqlite:///jobs.db.")
@click.version_option(package_name="queuety")
@click.pass_context
def cli(ctx: click.Context, config: str | None, url: str | None) -> None:
    """A durable job queue that lives in your database."""
    if config == "":  # An unset shell variable must not mean the default file.
        raise click.BadParameter("it must not be empty.", param_hint="'--config'")
    if "://" in (config or ""):
        ctx.fail(f"--config takes a file. {_WHERE_URL_GOES}")
    ctx.obj = GlobalOptions(config, url)


@cli.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def plugins(given: GlobalOptions, as_json: bool) -> None:
    """List the installed plugins, with the errors of broken ones."""
    # It uses neither the app nor what plugins provide, since a broken one could stop those.
    loaded = plugins_for(given.config)
    for hook in ("queuety_commands", "queuety_drivers", "queuety_middleware", "queuety_settings"):
        loaded.offered(hook)
    found = loaded.installed()
    if as_json:
        click.echo(json.dumps([dataclasses.asdict(info) for info in found], indent=2))
        return
    rows = [["Plugin", "Package", "Status", "Hooks or error"]]
    for info in found:
        detail = info.error or ", ".join(hook.removeprefix("queuety_") for hook in info.hooks)
        rows.append([info.name, f"{info.package} {info.version}", info.status, detail])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo(one_line("  ".join(map(str.ljust, row, widths)).rstrip()))


def run_command(arguments: Sequence[str], *, name: str = "queuety") -> NoReturn:
    """Run the command line, and exit with its status. `name` is what the help calls it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Jobs' text may not fit its encoding.
    cli.main(list(arguments), prog_name=name)


def main() -> None:
    gc.set_threshold(100_000)  # What is imported is not garbage, and searching it is slow.
    try:
        run_command(sys.argv[1:])
    finally:  # Skip the search at exit. A module kept alive is still emptied, and its files closed.
        kept: list[object] = [*sys.modules.values()]
        kept.append(kept)
        gc.freeze()
