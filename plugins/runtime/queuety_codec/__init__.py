"""How a Python value becomes JSON with marks, and the same value again. It needs pydantic."""

__all__: list[str] = []
