"""Hosts, as network namespaces on one bridge. All of it is inside the run's own namespace."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from chaos.namespaces import run

_BRIDGE = "switch"
_SUBNET = "192.0.2"


class Host:
    def __init__(self, folder: Path, number: int) -> None:
        self.address, self._port = f"{_SUBNET}.{number}", f"port{number}"
        self._file = folder / f"host-{number}"
        self.prefix = ["nsenter", f"--net={self._file}"]
        """What to put before a command, to run it on this host."""
        self._file.touch()
        run("unshare", f"--net={self._file}", "true")
        run("ip", "link", "add", self._port, "type", "veth", "peer", "eth0", "netns", self._file)
        run("ip", "link", "set", self._port, "master", _BRIDGE, "up")
        run(*self.prefix, "ip", "address", "add", f"{self.address}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            run(*self.prefix, "ip", "link", "set", device, "up")

    @contextlib.contextmanager
    def partitioned(self) -> Iterator[None]:
        """Drop its packets in silence. Its link stays up, so no program is told."""
        run("ip", "link", "set", self._port, "nomaster")
        yield
        run("ip", "link", "set", self._port, "master", _BRIDGE)

    def close(self) -> None:
        run("ip", "link", "delete", self._port)
        run("umount", self._file)


class Network:
    """The run itself, with its producers, is one more host."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._hosts: list[Host] = []
        # A bridge would otherwise take its address from a port, and change it in a partition.
        run("ip", "link", "add", _BRIDGE, "address", "02:00:00:00:00:01", "type", "bridge")
        run("ip", "address", "add", f"{_SUBNET}.1/24", "dev", _BRIDGE)
        for device in ("lo", _BRIDGE):
            run("ip", "link", "set", device, "up")

    def add_host(self) -> Host:
        self._hosts.append(Host(self._folder, 2 + len(self._hosts)))
        return self._hosts[-1]

    def close(self) -> None:
        for host in self._hosts:
            host.close()
        run("ip", "link", "delete", _BRIDGE)
