"""Refuses a server that is set to lose jobs, and says which other settings could lose one."""

from collections.abc import Iterator, Mapping

from queuety_core import DatabaseError, DatabaseUnavailable
from queuety_redis.errors import IN_CLUSTER

CONFIG_GET = ("CONFIG", "GET", "*append*", "maxmemory*")


def settings_from(info: bytes | None, config: list[bytes] | None) -> dict[str, str]:
    lines = (info or b"").decode(errors="replace").splitlines()
    pairs = (line.partition(":") for line in lines)
    settings = {name.replace("_", "-"): value for name, _, value in pairs}
    if "aof-enabled" in settings:
        settings["appendonly"] = "yes" if settings["aof-enabled"] == "1" else "no"
    words = [each.decode(errors="replace") for each in config or ()]
    return settings | dict(zip(words[::2], words[1::2], strict=True))


def refuse_loss(settings: Mapping[str, str], location: str) -> None:
    if settings.get("loading") == "1":  # While it reads its log, a server reports that it has none.
        raise DatabaseUnavailable(f"{location} is loading its data.")
    if settings.get("cluster-enabled") == "1":  # No other setting would make it usable.
        raise DatabaseError(f"{location} {IN_CLUSTER}")
    problems, remedies = [], []
    if settings.get("appendonly") == "no":
        problems.append("has appendonly off, so a crash loses every job since its last snapshot")
        remedies += ["appendonly yes", "appendfsync always"]
    # The volatile policies evict only keys with an expiry, and ours have none.
    policy = settings.get("maxmemory-policy", "")
    if policy.startswith("allkeys") and settings.get("maxmemory") != "0":
        problems.append(f"has maxmemory-policy {policy}, so it discards jobs when it is full")
        remedies.append("maxmemory-policy noeviction")
    if problems:
        commands = "; ".join(f"CONFIG SET {remedy}" for remedy in remedies)
        raise DatabaseError(
            f"{location} {', and '.join(problems)}. On the server, run: {commands}; CONFIG "
            "REWRITE. Or, if jobs may be lost or the host has no such setting, set "
            "accept_loss = true under [redis], or QUEUETY_REDIS__ACCEPT_LOSS=true."
        )


def lesser_risks(settings: Mapping[str, str]) -> Iterator[str]:
    unknown = {"appendonly", "appendfsync", "maxmemory-policy"} - settings.keys()
    if (sync := settings.get("appendfsync", "always")) != "always":
        yield f"has appendfsync {sync}, so a power cut can lose jobs. Set appendfsync always."
    elif settings.get("no-appendfsync-on-rewrite") == "yes":
        yield "has no-appendfsync-on-rewrite on, so a power cut can lose jobs. Turn it off."
    if settings.get("connected-slaves", "0") != "0":
        yield "has replicas, which lag behind it, so a failover can lose the latest jobs."
    if unknown:
        yield (
            f"does not show its {' or '.join(sorted(unknown))}. It can lose jobs unless it has "
            "appendonly yes, appendfsync always and maxmemory-policy noeviction."
        )
