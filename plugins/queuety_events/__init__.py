"""A running job's events, and following them."""

__all__: list[str] = []
