"""Keeps secrets off the screen: values under secret keys, and texts that repeat them."""

import functools

from queuety_core import Queuety
from queuety_dashboard.masking.masker import MASK, Masker

__all__ = ["MASK", "Masker", "masker_of"]

# A masker remembers its verdicts on keys, so share one between requests.
_shared = functools.lru_cache(16)(Masker)


def masker_of(app: Queuety) -> Masker:
    """Return the masker for this app's `mask` and `unmask` settings. It needs no extra."""
    if "dashboard" in app.settings.disable_plugins:
        return _shared()
    settings = app.settings.section("dashboard")
    return _shared(tuple(settings.mask), tuple(settings.unmask))
