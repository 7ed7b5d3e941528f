"""Makes the command that prints one of a job's streams."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import click

from queuety_core import Queuety, json_option, pass_app, print_json
from queuety_streams.stream_reader import StreamReader

T = TypeVar("T")

PrintText = Callable[[Queuety, int, Iterator[T]], None]


def stream_command(reader: StreamReader[T], noun: str) -> Callable[[PrintText[T]], click.Command]:
    """Decorate a function that prints a job's entries for people. `noun` is what one is called."""

    def decorate(print_text: PrintText[T]) -> click.Command:
        @click.command(reader.name, help=print_text.__doc__)
        @click.argument("id", type=int)
        @click.option("--follow", "-f", is_flag=True, help=f"Print new {noun}s until the job ends.")
        @click.option("--after", metavar="N", default=0, help=f"Start after this {noun}'s number.")
        @json_option
        @pass_app
        def command(app: Queuety, id: int, follow: bool, after: int, as_json: bool) -> None:
            entries = (reader.follow if follow else reader.read_all)(app, app.get(id).id, after)
            if not as_json:
                print_text(app, id, entries)
            elif follow:
                for entry in entries:
                    print_json(entry, indent=None)
            else:
                print_json(list(entries))
            if reader.is_full(app, id):
                notice = f"The job's {noun}s reached their cap, and later ones were dropped."
                click.echo(notice, err=True)

        return command

    return decorate
