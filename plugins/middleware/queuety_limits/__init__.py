"""Locks and rate limits, which hold across all workers."""

__all__: list[str] = []
