"""All that a trial runs on: the database, its disk, and the ways to reach it."""

import contextlib
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from chaos.cluster import Cluster
from chaos.disk import Disk
from chaos.network import Host, Network
from chaos.plan import WORKERS, Plan
from chaos.relay import Relay
from chaos.sentinel import Sentinel
from chaos.servers import Server

PRODUCER = len(WORKERS)
"""The place of the first producer, after the workers' places."""
_RELAYED = (0, 2, PRODUCER)
"""A relay costs CPU time, so only these places have one."""


@dataclass
class Site:
    url: str
    own_url: str
    """For the application's own connections."""
    disk: Disk | None = None
    server: Server | None = None
    cluster: Cluster | None = None
    sentinel: Sentinel | None = None
    relays: dict[int, Relay] = field(default_factory=dict)
    hosts: dict[int, Host] = field(default_factory=dict)

    def url_for(self, place: int) -> str:
        return self.relays[place].url if place in self.relays else self.url


@contextlib.contextmanager
def built_for(plan: Plan, folder: Path) -> Iterator[Site]:
    with contextlib.ExitStack() as stack:
        disk = stack.enter_context(closing(Disk())) if plan.can_mount else None
        data = disk.folder if disk else folder
        # The servers keep their data in temporary folders.
        with mock.patch.object(tempfile, "tempdir", str(data) if disk else tempfile.tempdir):
            if plan.on_hosts:
                network = stack.enter_context(closing(Network(folder)))
                cluster = stack.enter_context(closing(Cluster(network)))
                cluster.start()
                hosts = {place: network.add_host() for place in range(len(WORKERS))}
                site = Site(cluster.url, cluster.own_url, cluster=cluster, hosts=hosts)
            elif plan.database == "sentinel":
                sentinel = stack.enter_context(closing(Sentinel()))
                site = Site(sentinel.url, sentinel.url, sentinel=sentinel)
            elif plan.has_server:
                server = stack.enter_context(closing(Server(plan.database)))
                relays = {at: stack.enter_context(closing(Relay(server.url))) for at in _RELAYED}
                site = Site(server.url, server.url, disk, server, relays=relays)
            else:
                site = Site(f"sqlite:///{data}/jobs.db", f"sqlite:///{data}/jobs.db", disk)
        yield site
