"""How many CPUs a worker may use."""

import contextlib
import math
import os
from pathlib import Path


def usable_cpus(
    cgroup: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> int:
    """Return the CPUs that this process may use, within its control groups' quotas.

    A container has its quota at the root. systemd sets one on the service or on a slice above it,
    so every group from this process's own up to the root counts.
    """
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups(membership):
        version_1 = [cgroup / "cpu" / group / f"cpu.cfs_{part}_us" for part in ("quota", "period")]
        for files in ([cgroup / group / "cpu.max"], version_1):
            with contextlib.suppress(OSError, ValueError):
                quota, period = map(int, " ".join(file.read_text() for file in files).split())
                if quota > 0:
                    cpus = min(cpus, math.ceil(quota / period))
    return cpus


def _groups(membership: Path) -> set[Path]:
    groups = {Path()}
    with contextlib.suppress(OSError, ValueError):
        for line in membership.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(path.lstrip("/"))
                groups |= {own, *own.parents}
    return groups
