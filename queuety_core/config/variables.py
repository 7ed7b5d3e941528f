"""Refuses a variable that was meant as a setting, and would silently have no effect."""

import difflib
import os
import re
from collections.abc import Collection

from queuety_core.base.errors import ConfigError

PREFIX = "QUEUETY_"

_OTHER_NAMES_OF_URL = {"DATABASE", "DATABASE_URL", "DB_URL", "BROKER_URL", "DSN"}

# Kubernetes and Docker set these for a service whose name starts with "queuety".
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_\d+_|_PORT=(tcp|udp|sctp)://")


def refuse_empty(name: str) -> None:
    """A secret that failed to load must not send jobs to the default database."""
    if not os.environ.get(name, "absent").strip():
        raise ConfigError(f"{name} is set, but empty. Give it a value, or unset it.")


def refuse_near_misses(settings: Collection[str], *, has_url: bool) -> None:
    """`settings` are the variables that are read, without their prefix, as in `WORKER__LEASE`."""
    for name, value in os.environ.items():
        typed = name.upper()
        if not (typed.startswith("QU") and value) or _SERVICE_LINK.search(f"{typed}={value}"):
            continue
        if meant := _meant_by(typed, settings, has_url):
            raise ConfigError(f"The variable {name} is no setting, so would be ignored.{meant}")


def _meant_by(typed: str, settings: Collection[str], has_url: bool) -> str | None:
    """Return advice for a variable that is near to a setting, and None for any other."""
    known, key = [PREFIX + name for name in settings], typed.removeprefix(PREFIX)
    if typed in known:
        return None
    near = [name for name in known if _is_one_slip(name.replace("_", ""), typed.replace("_", ""))]
    if typed.startswith(PREFIX):
        near += [f"{PREFIX}WORKER__{key}"] * (f"WORKER__{key}" in settings)
        near += [f"{PREFIX}URL"] * (key in _OTHER_NAMES_OF_URL and not has_url)
    if near:
        return f" Did you mean {near[0]}?"
    section, _, rest = key.partition("__")
    if typed.startswith(PREFIX) and rest and section in settings:
        keys = [name.partition("__")[2] for name in settings if name.startswith(f"{section}__")]
        choices = f" The keys of that section are {', '.join(sorted(keys))}."
        return choices if keys else " Set it in the config file."
    return None


def _is_one_slip(one: str, other: str) -> bool:
    """Whether at most a letter is missing, added, wrong, or swapped with its neighbour."""
    if abs(len(one) - len(other)) > 1:
        return False
    same = sum(
        block.size for block in difflib.SequenceMatcher(None, one, other).get_matching_blocks()
    )
    return len(one) + len(other) - 2 * same <= 2
