"""Lets the writes that a process makes at the same time share a commit."""

from typing import TYPE_CHECKING

from queuety_core import hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_commits.group_commit import GroupCommit
    from queuety_commits.pushes import size_in_group

__all__ = ["GroupCommit", "size_in_group"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__, {".group_commit": ["GroupCommit"], ".pushes": ["size_in_group"]}
    )


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {
        "Pushes": "queuety_commits.pushes:Pushes",
        "CellWrites": "queuety_commits.cell_writes:CellWrites",
    }
