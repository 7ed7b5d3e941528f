"""Finds out whether this process belongs to a Django project that has installed our app."""

import logging
import os
import sys
from pathlib import Path

from queuety_core import ConfigError, one_line

log = logging.getLogger("queuety")

APP = "queuety_django"
_VARIABLE = "DJANGO_SETTINGS_MODULE"


def has_our_app() -> bool:
    name = os.environ.get(_VARIABLE, "")
    if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
        return False  # The settings module is building an app, and Django would keep half of it.
    try:
        from django.conf import settings

        if name and not settings.configured:
            _make_importable(name)
        installed = settings.INSTALLED_APPS if name or settings.configured else []
    except Exception as error:
        # The project may have its own config file, and no need of Django in this process.
        cause = one_line(f"{type(error).__name__}: {error}")
        log.warning("%s is %s, which could not be loaded: %s", _VARIABLE, name, cause)
        return False
    return any(entry.partition(".")[0] == APP for entry in installed)


def root_folder() -> Path:
    """Return the folder from which the settings are imported. It usually holds `manage.py`."""
    name = os.environ.get(_VARIABLE, "")
    if not (file := getattr(sys.modules.get(name), "__file__", None)):
        return Path.cwd()
    path = Path(file).absolute()
    return path.parents[name.count(".") + (path.stem == "__init__")]


def require_settings_module() -> None:
    if not os.environ.get(_VARIABLE):
        raise ConfigError(
            "A worker's runners are new processes, which settings.configure() does not reach. "
            f"Put the settings in a module, and name it in {_VARIABLE}."
        )


def is_testing() -> bool:
    """Whether Django's test environment is set up, by its own runner or by pytest-django."""
    # Not `mail.outbox`, which the locmem mail backend also makes outside tests.
    state = getattr(sys.modules.get("django.test.utils"), "_TestState", None)
    return hasattr(state, "saved_data")


def _make_importable(name: str) -> None:
    """`manage.py` puts its own folder on the path, but the `queuety` command does not."""
    top, here = name.partition(".")[0], Path.cwd()
    if str(here) not in sys.path and ((here / top).is_dir() or (here / f"{top}.py").is_file()):
        sys.path.append(str(here))
