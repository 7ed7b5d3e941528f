"""A payload that another system wrote."""

from typing import Any


class ForeignPayload(dict[str, Any]):
    """Its writer may add keys at any time, so those that no field takes are left out."""
