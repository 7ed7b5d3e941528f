"""Says which of a server's settings could lose a job."""

import redis

from queuety_redis.server import Server


def risks_of(server: Server) -> list[str]:
    with server.translating():
        settings = _settings(server)
    risks, unknown = [], {"appendonly", "maxmemory-policy"} - settings.keys()
    if settings.get("appendonly") == "no":
        risks.append(
            "has appendonly off, so a crash loses every job since its last snapshot, if it takes "
            "any. Set appendonly yes and appendfsync always."
        )
    elif "appendfsync" not in settings:
        unknown.add("appendfsync")
    elif settings["appendfsync"] != "always":
        risks.append(
            f"has appendfsync {settings['appendfsync']}, so a crash can lose the latest jobs. "
            "Set appendfsync always."
        )
    elif settings.get("no-appendfsync-on-rewrite") == "yes":
        risks.append(
            "has no-appendfsync-on-rewrite on, so a power cut can lose the latest jobs. "
            "Turn it off."
        )
    # The volatile policies evict only keys with an expiry, and ours have none.
    policy = settings.get("maxmemory-policy", "")
    if policy.startswith("allkeys") and settings.get("maxmemory") != "0":
        risks.append(
            f"has maxmemory-policy {policy}, so when full it can discard the whole queue. "
            "Set maxmemory-policy noeviction."
        )
    if settings.get("connected-slaves", "0") != "0":
        risks.append("has replicas, which lag behind it, so a failover can lose the latest jobs.")
    if unknown:
        risks.append(
            f"does not show its {' or '.join(sorted(unknown))}. It can lose jobs unless it has "
            "appendonly yes, appendfsync always and maxmemory-policy noeviction."
        )
    return [f"{server.location} {risk}" for risk in risks]


def _settings(server: Server) -> dict[str, str]:
    """Return what the server will tell. Hosted ones often refuse CONFIG, but answer INFO."""
    settings = {}
    try:
        lines = server.command("INFO").decode(errors="replace").splitlines()
    except redis.ResponseError:
        lines = []
    for name, _, value in (line.partition(":") for line in lines):
        settings[name.replace("_", "-")] = value
    if "aof-enabled" in settings:
        settings["appendonly"] = "yes" if settings["aof-enabled"] == "1" else "no"
    try:
        words = [
            each.decode() for each in server.command("CONFIG", "GET", "*append*", "maxmemory*")
        ]
    except redis.ResponseError:
        words = []
    return settings | dict(zip(words[::2], words[1::2], strict=True))
