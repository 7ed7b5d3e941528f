"""Commands that set a project up, and check it."""

from importlib import resources
from pathlib import Path

import click

from queuety_core import (
    Plugins,
    Queuety,
    QueuetyError,
    find_config_file,
    json_option,
    one_line,
    pass_app,
    print_json,
    print_table,
)

_STARTER = ("queuety.toml", "jobs.py")


@click.command()
def init() -> None:
    """Write a commented queuety.toml and a first job into this folder."""
    # A package `jobs` would hide jobs.py, and a new queuety.toml would hide [tool.queuety].
    if existing := [name for name in (*_STARTER, "jobs/__init__.py") if Path(name).exists()]:
        raise QueuetyError(f"{existing[0]} already exists, so nothing was written.")
    if file := find_config_file():
        raise QueuetyError(f"{file} already configures Queuety, so nothing was written.")
    if source := Plugins().hook.queuety_settings_source():
        raise QueuetyError(f"{source.name} already configures Queuety, so nothing was written.")
    for name in _STARTER:
        template = resources.files("queuety_operations") / "starter" / f"{name}.txt"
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
        app.driver.recount()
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
    has_worker = "rehearse_worker" in app.plugins.offered("queuety_provides")
    queues, unserved = app.plugins.provided("rehearse_worker")(app) if has_worker else ([], [])
    names = app.job_names()
    for name in names:
        app.job_type(name)
    app.check()
    app.now()
    source = app.settings.source
    report = {
        "config": source.name if source else app.settings.file and str(app.settings.file),
        "database": app.driver.location,
        "jobs": names,
        "queues": queues,
        "middleware": [entry.use for entry in app.settings.middleware],
        "broken_plugins": [info.name for info in app.plugins.installed() if info.error],
    }
    warnings = [*app.driver.risks(), *app.warnings(), *unserved]
    if as_json:
        print_json(report | {"warnings": warnings})
        return
    texts = {key: ", ".join(v) if isinstance(v, list) else v for key, v in report.items()}
    print_table(["", ""], [(key.replace("_", " "), text or "none") for key, text in texts.items()])
    for warning in warnings:
        click.echo(f"Warning: {one_line(warning)}")
    click.echo("The configuration is valid.")
