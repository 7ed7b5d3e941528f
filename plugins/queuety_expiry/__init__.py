"""The option `expires`."""

__all__: list[str] = []
