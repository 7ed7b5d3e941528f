"""Finds and counts jobs, and says what they wait for."""

__all__: list[str] = []
