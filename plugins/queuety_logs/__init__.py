"""Keeps what jobs log."""

__all__: list[str] = []
