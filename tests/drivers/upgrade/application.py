"""The application that each release ran, and that today's code takes over."""

import copy
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from drivers.upgrade import stores
from support.project import Project

EACH_STORE = [f"0.2.0-{kind}" for kind in ("sqlite", "postgresql", "mariadb", "mysql", "redis")]
DUMPS = ["0.1.0-sqlite", "0.1.0-postgresql", *EACH_STORE]
PROGRAMS = Path(__file__).with_name("programs")


def set_up(folder, version, url):
    """Put the programs that suit a version in a folder, with a config file that leads to `url`."""
    left_out = ["__pycache__"] + ["more_jobs.py"] * (version == "0.1.0")
    shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(*left_out))
    config = f"url = {json.dumps(url)}\n{(PROGRAMS / 'queuety.toml').read_text()}"
    if version != "0.1.0":
        config = config.replace('["jobs"]', '["jobs", "more_jobs"]') + "\n[logs]\nstore = true\n"
    (folder / "queuety.toml").write_text(config)


class OldDatabase(Project):
    """A loaded dump, with its application. `app` has not used the database yet."""

    def __init__(self, folder, version, url):
        super().__init__(folder, url)
        self.version, self.kind = version, stores.kind_of(url)
        set_up(folder, version, url)
        stores.load(version, url)
        made = json.loads(stores.dump_file(version, self.kind).with_suffix(".json").read_text())
        self.ids, self._earlier_events, self.as_read = made["ids"], made["events"], made["read"]

    def earlier_events_named(self, name):
        return [event for event in self._earlier_events if event["event"] == name]

    def python(self, *arguments, **options):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True, **options)

    def read(self, url=None):
        """Return what read.py prints, as `as_read` is what it printed on the release."""
        return json.loads(self.python("read.py", env=os.environ | {"QUEUETY_URL": url or self.url}))


def on_dumps(*usual, slow=DUMPS):
    """Run a test on the `usual` dumps, and on the others among the slow tests."""
    marked = [pytest.param(name, marks=pytest.mark.slow) for name in slow if name not in usual]
    return pytest.mark.parametrize("old", [*usual, *marked], indirect=True)


def without_new_fields(new, old):
    """Return a record without the fields that `old` lacks, since a record may gain some."""
    if isinstance(new, dict) and isinstance(old, dict):
        free = ("meta", "payload", "result", "options", "value")
        return {
            key: new[key] if key in free else without_new_fields(new[key], old[key])
            for key in new
            if key in old
        }
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_fields, new, old))
    return new


def check_reads_as_before(old, read):
    expected = copy.deepcopy(old.as_read)
    assert read["jobs"].keys() == expected["jobs"].keys()
    for key, job in expected["jobs"].items():
        if job["name"] == "queuety:undo":
            del job["payload"]  # The plugin's own, as is the `meta` of a call of failed().
        for option in ("unique", "debounce"):  # Their stored forms are the plugin's own.
            job.get("options", {}).pop(option, None)
            read["jobs"][key]["options"].pop(option, None)
        if job["name"].endswith(":failed"):
            del job["meta"]
        if (job["reason"] or "").startswith("Its result was not stored") and not job["result"]:
            assert job["reason"].endswith(read["jobs"][key]["result"]["unstored"])
            del job["result"]  # Version 0.1.0 gave None.
    for part in expected:
        assert without_new_fields(read[part], expected[part]) == expected[part], part
