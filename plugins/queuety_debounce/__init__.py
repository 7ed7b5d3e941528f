"""The options `debounce` and `debounce_max`."""

__all__: list[str] = []
