"""Installs version 0.1.0 from this repository's history, to try it beside today's code."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from release.installs import Install
from support.postgres import missing

COMMIT = "c9cb053"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def release_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    checkout = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", COMMIT], cwd=checkout, capture_output=True)
    if archive.returncode:
        missing(f"These tests need a full clone, with commit {COMMIT}: {archive.stderr.decode()}")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="session")
def release(release_source, tmp_path_factory):
    """Version 0.1.0, in a virtual environment of its own."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", "-q", "--no-deps", release_source], check=True)

    # Installing the libraries again would take longer than the tests, so it borrows ours.
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    install = Install("release", python, {"PYTHONPATH": ""})
    found = install.run("-P", "-c", "import queuety_core; print(queuety_core.__file__)")
    assert Path(found.strip()).is_relative_to(packages)
    return install


@pytest.fixture(scope="session")
def today():
    return Install("today", Path(sys.executable))
