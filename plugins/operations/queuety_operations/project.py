"""Commands that set a project up, and check it."""

from importlib import resources
from pathlib import Path

import click

from queuety_core.app.queuety import Queuety
from queuety_core.base.arguments import one_line
from queuety_core.base.errors import QueuetyError
from queuety_core.cli.global_options import GlobalOptions, pass_app
from queuety_core.cli.output import json_option, print_json, print_table
from queuety_core.config.files import find_file, plugins_for
from queuety_core.config.plugins import Plugins

_STARTER = ("queuety.toml", "jobs.py")


@click.command()
def init() -> None:
    """Write a commented queuety.toml and a first job into this folder."""
    # A package `jobs` would hide jobs.py, and a new queuety.toml would hide [tool.queuety].
    if existing := [name for name in (*_STARTER, "jobs/__init__.py") if Path(name).exists()]:
        raise QueuetyError(f"{existing[0]} already exists, so nothing was written.")
    if file := find_file(None):
        raise QueuetyError(f"{file} already configures Queuety, so nothing was written.")
    if source := Plugins().hook.queuety_settings_source():
        raise QueuetyError(f"{source.name} already configures Queuety, so nothing was written.")
    for name in _STARTER:
        template = resources.files("queuety_core.cli") / "starter" / f"{name}.txt"
        try:
            Path(name).write_bytes(template.read_bytes())
        except OSError as error:
            raise QueuetyError(f"Cannot write {name}: {error.strerror}.") from None
    click.echo(
        "Wrote queuety.toml and jobs.py. Try them:\n\n"
        """  queuety push jobs.Greet '{"name": "Ada"}'\n"""
        "  queuety work --burst"
    )


@click.command()
@json_option
@click.pass_obj
def plugins(given: GlobalOptions, as_json: bool) -> None:
    """List the installed plugins, with the errors of broken ones."""
    # Built without the app, which a broken plugin could keep from starting.
    loaded = plugins_for(given.config)
    for hook in ("queuety_commands", "queuety_drivers", "queuety_middleware", "queuety_settings"):
        loaded.offered(hook)
    found = loaded.installed()
    if as_json:
        print_json(found)
        return
    print_table(
        ["Plugin", "Package", "Status", "Hooks or error"],
        [
            (
                info.name,
                f"{info.package} {info.version}",
                info.status,
                info.error or ", ".join(hook.removeprefix("queuety_") for hook in info.hooks),
            )
            for info in found
        ],
    )


@click.command()
@click.option("--sql", is_flag=True, help="Print the statements instead of running them.")
@click.option(
    "--since",
    default=0,
    type=click.IntRange(0),
    metavar="N",
    help="With --sql: the version that your schema has.",
)
@json_option
@pass_app
def migrate(app: Queuety, sql: bool, since: int, as_json: bool) -> None:
    """Create or upgrade the database's schema."""
    report: dict[str, object]
    if sql:
        statements = app.driver.schema_sql(since)
        report, text = {"statements": statements}, "\n\n".join(f"{s};" for s in statements)
    elif since:
        raise click.UsageError("--since needs --sql.")
    else:
        version = app.driver.migrate()
        report = {"version": version}
        text = one_line(f"{app.driver.location} has schema version {version}.")
    if as_json:
        print_json(report)
    else:
        click.echo(text)


@click.command()
@json_option
@pass_app
def check(app: Queuety, as_json: bool) -> None:
    """Validate the configuration, import the jobs and reach the database."""
    from queuety_core.jobs import registry
    from queuety_core.running.pipeline import Pipeline
    from queuety_core.storage import groups
    from queuety_worker.compatibility import import_jobs_for_worker
    from queuety_worker.served_queues import ServedQueues

    import_jobs_for_worker(app)
    names = app.job_names()
    for name in names:
        app.job_type(name)
    Pipeline(app)  # Builds the configured middleware, which checks its arguments.
    app.check()
    app.driver.now()
    served = ServedQueues(app)
    served.add(registry.queues())
    served.ask_plugins()
    source = app.settings.source
    report = {
        "config": source.name if source else app.settings.file and str(app.settings.file),
        "database": app.driver.location,
        "jobs": names,
        "queues": served.names,
        "middleware": [entry.use for entry in app.settings.middleware],
        "broken_plugins": [info.name for info in app.plugins.installed() if info.error],
    }
    warnings = [
        *app.driver.risks(),
        *app.warnings(),
        *groups.unserved_tables(app.driver, app.settings, served.names),
    ]
    if as_json:
        print_json(report | {"warnings": warnings})
        return
    texts = {key: ", ".join(v) if isinstance(v, list) else v for key, v in report.items()}
    print_table(["", ""], [(key.replace("_", " "), text or "none") for key, text in texts.items()])
    for warning in warnings:
        click.echo(f"Warning: {one_line(warning)}")
    click.echo("The configuration is valid.")
