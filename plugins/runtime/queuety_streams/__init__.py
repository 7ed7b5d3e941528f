"""Lists that a job appends to while it runs."""

__all__: list[str] = []
