"""Keeps how often and how fast each job has run."""

__all__: list[str] = []
