"""Reports failed attempts to Sentry."""

__all__: list[str] = []
