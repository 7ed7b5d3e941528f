"""Queuety in a Django project."""

__all__: list[str] = []
