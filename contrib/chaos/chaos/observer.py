"""A plugin by which each supervisor writes down the outcomes that it has stored."""

from collections.abc import Callable, Sequence
from pathlib import Path

from chaos import journal
from queuety_core import RunReport, hookimpl


@hookimpl
def queuety_run_observer() -> Callable[[Sequence[RunReport]], None]:
    return journal.record_settled


def install(folder: Path) -> None:
    """Offer it to processes with `folder` on their path. Version 0.1.0 has no `load_plugins`."""
    package = folder / "chaos_observer-0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: chaos-observer\nVersion: 0\n")
    (package / "entry_points.txt").write_text(f"[queuety]\nchaos = {__name__}\n")
