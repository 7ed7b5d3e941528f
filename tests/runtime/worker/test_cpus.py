import os

import pytest

from queuety_worker.cpus import usable_cpus


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"cpu.max": "250000 100000"}),
        ("0::/a.slice/b", {"a.slice/cpu.max": "300000 100000", "a.slice/b/cpu.max": "max 100000"}),
        ("3:cpu,cpuacct:/b", {"cpu/b/cpu.cfs_quota_us": "30", "cpu/b/cpu.cfs_period_us": "10"}),
    ],
)
def test_a_quota_counts_wherever_it_is_set(tmp_path, monkeypatch, membership, files):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    assert usable_cpus(tmp_path, tmp_path / "membership") == 3
