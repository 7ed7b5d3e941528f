"""Chooses which of a URL's hosts to try first."""

_LISTS = ("host", "hostaddr", "port")
_PRIMARY_ONLY = ("read-write", "primary")


def with_host_first(options: dict[str, str], host: str, port: int) -> dict[str, str]:
    """Return libpq's options, changed so that the host that has just answered is tried first.

    libpq tries the hosts in order, so after a failover each new connection would first wait for
    the dead one. Unless the URL asks for the primary, the order is a preference, and is kept.
    """
    lists = {name: options[name].split(",") for name in _LISTS if "," in options.get(name, "")}
    names = lists.get("host") or lists.get("hostaddr")
    if not names or options.get("target_session_attrs") not in _PRIMARY_ONLY:
        return options
    ports = lists.get("port", [""] * len(names))
    for place, (name, own_port) in enumerate(zip(names, ports, strict=False)):
        if name == host and int(own_port or port) == port:
            return options | {
                key: ",".join(old[place:] + old[:place]) for key, old in lists.items()
            }
    return options
