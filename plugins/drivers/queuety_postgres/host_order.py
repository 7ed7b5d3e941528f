"""Chooses which of a URL's hosts to try first."""

import socket

_LISTS = ("host", "hostaddr", "port")
_PRIMARY_ONLY = ("read-write", "primary")
_USUAL_PORT = 5432


def with_host_first(options: dict[str, str], host: str, port: int) -> dict[str, str]:
    """Return libpq's options, changed so that the host that has just answered is tried first.

    libpq tries the hosts in order, so after a failover each new connection would first wait for
    the dead one. Unless the URL asks for the primary, the order is a preference, and is kept.
    """
    lists = _lists_to_reorder(options)
    names = lists.get("host") or lists.get("hostaddr", [])
    ports = lists.get("port", [""] * len(names))
    for place, (name, own_port) in enumerate(zip(names, ports, strict=False)):
        if name == host and int(own_port or port) == port:
            return _starting_at(place, options)
    return options


def with_silent_host_last(options: dict[str, str], seconds: float) -> dict[str, str]:
    """Return libpq's options, with the first host moved to the end if it does not answer in time.

    libpq would wait `connect_timeout` for a host that has vanished, and so would each process in
    turn that a job needs. A host that is only slow is still tried, after the others.
    """
    if not _lists_to_reorder(options):
        return options
    name, address, port = (options.get(key, "").partition(",")[0] for key in _LISTS)
    if not address and name[:1] in ("", "/", "@"):  # A Unix socket refuses at once.
        return options
    try:
        socket.create_connection((address or name, int(port or _USUAL_PORT)), seconds).close()
    except (OSError, UnicodeError, OverflowError):  # libpq will say what is wrong with the host.
        return _starting_at(1, options)
    return options


def _lists_to_reorder(options: dict[str, str]) -> dict[str, list[str]]:
    if options.get("target_session_attrs") not in _PRIMARY_ONLY:
        return {}
    return {name: options[name].split(",") for name in _LISTS if "," in options.get(name, "")}


def _starting_at(place: int, options: dict[str, str]) -> dict[str, str]:
    lists = _lists_to_reorder(options)
    return options | {key: ",".join(old[place:] + old[:place]) for key, old in lists.items()}
