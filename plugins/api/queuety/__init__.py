"""What an application imports."""

__all__: list[str] = []
