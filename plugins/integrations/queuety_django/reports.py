"""Keeps the passwords in `settings.QUEUETY` out of Django's error mail and debug page.

Django hides a setting by its key, and "url" is not one that it hides. It shows the others by
their `repr`, whichever reporter and filter the project has.
"""

from typing import Any

from django.conf import settings

from queuety_masking import masker_for


class _WithSecret(str):
    """The text that it was, except in its `repr`."""

    def __repr__(self) -> str:
        return repr(masker_for(None).text(str(self)))


def hide_passwords() -> None:
    if hasattr(settings, "QUEUETY"):
        settings.QUEUETY = _hidden(settings.QUEUETY)


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_hidden, value))
    has_secret = isinstance(value, str) and masker_for(None).text(value) != value
    return _WithSecret(value) if has_secret else value
