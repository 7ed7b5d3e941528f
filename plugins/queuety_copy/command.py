"""The command line of a copy."""

import contextlib

import click

from queuety_core import Queuety, QueuetyError, json_option, one_line, pass_app, print_json

_START_AGAIN = (
    "The source is unchanged, and the target is marked as unusable. "
    "To start again, run the same command with --restart."
)


@click.command()
@click.argument("url")
@click.option("--restart", is_flag=True, help="Discard an unfinished copy in the target first.")
@json_option
@pass_app
def copy(app: Queuety, url: str, restart: bool, as_json: bool) -> None:
    """Copy this queue, which must be stopped, into the empty one at URL.

    To name another source, write: queuety --url SOURCE copy TARGET
    """
    from queuety_copy.copier import Copier
    from queuety_copy.progress import showing_progress

    with contextlib.closing(Copier(app, url)) as copier:
        copier.check(restart=restart)
        try:
            with showing_progress() as stage:
                copied = copier.copy(stage)
        except (QueuetyError, KeyboardInterrupt) as error:
            if not copier.has_begun:
                raise
            cause = str(error) or "The copy was interrupted."
            raise QueuetyError(f"{cause} {_START_AGAIN}") from None
        for warning in copier.warnings():
            click.echo(f"Warning: {one_line(warning)}", err=True)
    if as_json:
        print_json(copied)
    else:
        counts = f"{copied.jobs:,} job(s), {copied.attempts:,} attempt(s), {copied.cells:,} cell(s)"
        click.echo(one_line(f"Copied to {copied.target} and checked: {counts}."))
