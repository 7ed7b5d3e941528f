"""Calls the function that `password_provider` names."""

import pkgutil
import sys
from pathlib import Path

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import ConfigError, DatabaseUnavailable


def password_from(provider: str, folder: Path) -> str:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    label = f'password_provider "{provider}"'
    try:
        function = pkgutil.resolve_name(provider)
    except Exception as error:
        raise ConfigError(one_line(f"{label} could not be imported: {error!r}.")) from error
    try:
        password = function()
    except Exception as error:  # A token service that is down is an outage like any other.
        raise DatabaseUnavailable(one_line(f"{label} raised {error!r}.")) from error
    if not isinstance(password, str):
        raise ConfigError(f"{label} must return a str, not {type(password).__name__}.")
    return password
