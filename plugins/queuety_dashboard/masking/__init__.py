"""Keeps secrets off the screen: values under secret keys, and texts that repeat them."""

from queuety_dashboard.masking.masker import MASK, Masker

__all__ = ["MASK", "Masker"]
