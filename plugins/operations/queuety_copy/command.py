"""The command line of a copy."""

import contextlib

import click

from queuety_core import Queuety, QueuetyError, json_option, one_line, pass_app, print_json

_START_AGAIN = (
    "The source is unchanged, and the target is marked as unusable. "
    "To start again, run the same command with --restart."
)
_HALF_MOVED = (
    'The source may be marked as moved. If the target is unusable, run "queuety copy --undo", '
    "and then the same command with --restart."
)


@click.command()
@click.argument("url", required=False)
@click.option("--restart", is_flag=True, help="Discard an unfinished copy in the target first.")
@click.option("--keep-source", is_flag=True, help="Leave this queue usable, with the same jobs.")
@click.option("--undo", is_flag=True, help="Make this queue usable again after it has moved.")
@json_option
@pass_app
def copy(
    app: Queuety, url: str | None, restart: bool, keep_source: bool, undo: bool, as_json: bool
) -> None:
    """Move this queue, which must be stopped, into the empty one at URL.

    To name another source, write: queuety --url SOURCE copy TARGET
    """
    if undo and not (url or restart or keep_source or as_json):
        app.driver.mark_moved(None)
        click.echo(one_line(f"{app.driver.location} takes and runs jobs again."))
        return
    if undo or url is None:
        raise click.UsageError("Give either the target's URL, or --undo alone.")
    from queuety_copy.copier import Copier
    from queuety_copy.progress import showing_progress

    with contextlib.closing(Copier(app, url)) as copier:
        copier.check(restart=restart)
        try:
            with showing_progress() as stage:
                copied = copier.copy(stage, keep_source=keep_source)
        except (QueuetyError, KeyboardInterrupt) as error:
            if not copier.has_begun:
                raise
            cause = str(error) or "The copy was interrupted."
            remedy = _HALF_MOVED if copier.may_have_moved else _START_AGAIN
            raise QueuetyError(f"{cause} {remedy}") from None
        for warning in copier.warnings():
            click.echo(f"Warning: {one_line(warning)}", err=True)
    if as_json:
        print_json(copied)
    else:
        counts = f"{copied.jobs:,} job(s), {copied.attempts:,} attempt(s), {copied.cells:,} cell(s)"
        click.echo(one_line(f"Copied to {copied.target} and checked: {counts}."))
