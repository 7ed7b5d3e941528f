"""Masks secrets in what a job says, in the process that has them, before it is stored or shown."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import Claim, Queuety, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_core import Settings
    from queuety_masking.known import mask_in_this_run, masked
    from queuety_masking.masker import Masker
    from queuety_masking.settings import MaskingSettings

__all__ = ["ENCRYPTED", "MASK", "MaskingSettings", "mask_in_this_run", "masked", "masker_for"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__, {".known": ["mask_in_this_run", "masked"], ".settings": ["MaskingSettings"]}
    )

MASK = "••••••"
ENCRYPTED = "<encrypted>"
"""What stored JSON has in the place of a secret."""


def masker_for(settings: "Settings | None") -> "Masker":
    """Return the masker for an app's settings, or for the built-in rules alone."""
    from queuety_masking.masker import shared_masker
    from queuety_masking.settings import words_in

    return shared_masker(*words_in(settings))


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_masking.settings import MaskingSettings

    return {"masking": MaskingSettings}


@hookimpl
def queuety_text_filter(app: Queuety) -> Callable[[Claim], Callable[[str], str]]:
    return masker_for(app.settings).for_run


@hookimpl
def queuety_worker_started(app: Queuety) -> None:
    from queuety_masking.log_records import start_masking

    start_masking(masker_for(app.settings))


@hookimpl
def queuety_runner_started(app: Queuety) -> None:
    queuety_worker_stopped()  # A forked runner has its companion's masking.
    queuety_worker_started(app)


@hookimpl(optionalhook=True)
def queuety_companion_started(app: Queuety) -> None:
    queuety_worker_started(app)


@hookimpl
def queuety_worker_stopped() -> None:
    from queuety_masking.log_records import stop_masking

    stop_masking()
