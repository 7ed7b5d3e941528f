"""`queuety demo`."""

import click


@click.command("demo")
@click.option("--web", is_flag=True, help='Show the dashboard with live traffic. Needs "web".')
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="For --web. Default: a free one."
)
@click.option("--keep", is_flag=True, help="Keep the demo's folder, to look around in it.")
def demo(web: bool, port: int | None, keep: bool) -> None:
    """Watch a worker run example jobs. Needs no set-up."""
    if port is not None and not web:
        raise click.UsageError("--port needs --web.")
    from queuety_demo.sandbox import scratch_folder

    with scratch_folder(keep) as folder:
        if web:
            from queuety_demo.web_demo import run_web_demo

            run_web_demo(folder, port or 0, keep)
        else:
            from queuety_demo.terminal_demo import run_terminal_demo

            run_terminal_demo(folder, keep)
