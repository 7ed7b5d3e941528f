"""`queuety web`."""

import click

from queuety_core import Queuety, pass_app
from queuety_dashboard import serve


@click.command()
@click.option("--host", help="Default: 127.0.0.1. Any address but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8000. 0 takes a free one.")
@click.option("--read-only", is_flag=True, help="Refuse every change.")
@pass_app
def web(app: Queuety, host: str | None, port: int | None, read_only: bool) -> None:
    """Serve the dashboard and its JSON API."""
    serve(app, host=host, port=port, read_only=read_only)
