"""The operators' commands: pushing, finding and mending jobs, and watching and pausing queues."""

from typing import TYPE_CHECKING

from queuety_core import hookimpl

if TYPE_CHECKING:
    import click

__all__: list[str] = []


# Scripts rely on these names, so another plugin's command must not displace one.
@hookimpl(tryfirst=True)
def queuety_commands() -> list["click.Command"]:
    from queuety_operations.job_changes import cancel, delete, retry, run_now
    from queuety_operations.job_reports import jobs, show, why
    from queuety_operations.project import check, init, migrate
    from queuety_operations.pushing import push
    from queuety_operations.queues import groups, pause, pending, resume, stats, workers

    changes = [cancel, delete, pause, push, resume, retry, run_now]
    return [*changes, check, init, migrate, groups, jobs, pending, show, stats, why, workers]


@hookimpl
def queuety_provides() -> dict[str, str]:
    homes = {
        "option_types": ["NON_EMPTY", "QUEUE_NAME", "SECONDS"],
        "output": ["json_option", "print_json", "print_table"],
    }
    return {name: f"queuety_operations.{home}:{name}" for home in homes for name in homes[home]}
