"""The hook by which other plugins hold events back. Mark it `@hookimpl(optionalhook=True)`."""

# mypy: disable-error-code="empty-body"

from queuety_core import hookspec


@hookspec
def queuety_is_replaying() -> bool:
    """Say whether the running job is repeating code whose events an earlier run has emitted."""
