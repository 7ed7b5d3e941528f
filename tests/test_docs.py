"""The manual's examples run, and its reference names every public name.

A page's `python` blocks run in order as one program, in an empty folder, with `QUEUETY_URL` set.
A block whose first line is `# name.py` is written to that file instead, for the others to import.
Each `toml` block that starts with `# queuety.toml` must be a valid config file. A block that
follows a line `<!-- not run: reason -->` is left out.
"""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from queuety_core import Queuety

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PACKAGES = [
    "queuety_core",
    *sorted(path.parent.name for path in ROOT.glob("plugins/*/*/__init__.py")),
]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks(page, language):
    found = BLOCK.findall(page.read_text())
    return [code for left_out, kind, code in found if kind == language and not left_out]


def config_files(page):
    return [code for code in blocks(page, "toml") if code.startswith("# queuety.toml")]


def pages(having):
    return [pytest.param(page, id=str(page.relative_to(ROOT))) for page in PAGES if having(page)]


@pytest.mark.parametrize("page", pages(lambda page: blocks(page, "python")))
def test_the_python_examples_run(page, tmp_path):
    program = []
    for code in blocks(page, "python"):
        if named := re.match(r"# ([\w/]+\.py)\n", code):
            file = tmp_path / named[1]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(code)
            program.append(f"import {named[1].removesuffix('.py').replace('/', '.')}")
        else:
            program.append(code)
    (tmp_path / "example.py").write_text("\n".join(program))
    commands = [["example.py"]]
    if list(tmp_path.glob("test_*.py")):
        commands.append(["-m", "pytest", "-q"])
    for command in commands:
        done = subprocess.run(
            [sys.executable, *command],
            cwd=tmp_path,
            env=os.environ | {"QUEUETY_URL": "sqlite:///example.db"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", pages(config_files))
def test_the_config_examples_are_valid(page, tmp_path):
    for text in config_files(page):
        (tmp_path / "queuety.toml").write_text(text)
        assert Queuety(config=tmp_path / "queuety.toml").settings.worker.threads >= 1


@pytest.mark.parametrize("page", pages(lambda page: True))
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_names_every_public_name(package):
    reference = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    names = importlib.import_module(package).__all__
    assert [name for name in names if not re.search(rf"`[@\w.]*\b{name}\b", reference)] == []
