"""The manual's examples run, and its reference names every public name.

A page's `python` blocks run in order as one program, in an empty folder, with `QUEUETY_URL` set.
A block whose first line is `# name.py` is written to that file instead, for the others to import.
Each `toml` block that starts with `# queuety.toml` must load, value for value. A block that
follows a line `<!-- not run: reason -->` is left out.
"""

import importlib
import itertools
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pydantic import SecretStr

import queuety
from queuety import Queuety
from queuety_core import parse_seconds

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PACKAGES = [
    "queuety_core",
    *sorted(path.parent.name for path in ROOT.glob("plugins/*/*/__init__.py")),
]
# The other pages are not for those who write applications, or tell of older imports.
GUIDES = [
    page
    for page in PAGES
    if page.parent.name != "reference"
    and not re.match("writing-|architecture|changelog", page.name)
]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks(page, language):
    found = BLOCK.findall(page.read_text())
    return [code for left_out, kind, code in found if kind == language and not left_out]


def config_files(page):
    return [code for code in blocks(page, "toml") if code.startswith("# queuety.toml")]


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    found = set()
    for heading in re.findall(r"^#+ (.+)$", prose(page), re.M):
        text = re.sub(r"\[([^\[\]]+)\]\([^)]*\)", r"\1", heading).lower()
        slug = re.sub(r"[^\w -]", "", text).replace(" ", "-")
        numbered = (f"{slug}-{number}" for number in itertools.count(1))
        found.add(next(each for each in itertools.chain([slug], numbered) if each not in found))
    return found


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def as_written(loaded, written):
    """Return the part of loaded settings that a config file's value gives, as TOML would."""
    if isinstance(written, dict):
        fields = getattr(type(loaded), "model_fields", {})
        aliases = {name: field.alias for name, field in fields.items()}
        values = {aliases.get(name) or name: value for name, value in dict(loaded).items()}
        return {key: as_written(values[key], value) for key, value in written.items()}
    if isinstance(written, list):
        return [as_written(*pair) for pair in zip(loaded, written, strict=True)]
    if isinstance(written, str) and isinstance(loaded, float):
        return written if loaded == parse_seconds(written, "it") else loaded
    return loaded.get_secret_value() if isinstance(loaded, SecretStr) else loaded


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
def test_each_value_of_the_config_examples_is_loaded(page, tmp_path):
    for text in config_files(page):
        (tmp_path / "queuety.toml").write_text(text)
        settings = Queuety(config=tmp_path / "queuety.toml").settings
        for name, written in tomllib.loads(text).items():
            loaded = getattr(settings, name) if hasattr(settings, name) else settings.section(name)
            assert as_written(loaded, written) == written


def test_links_lead_to_files_and_headings():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in [*PAGES, *ROOT.glob("contrib/*/README.md"), *ROOT.glob("contrib/*/*/README.md")]
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
        if not leads_somewhere(page, link)
    ]
    assert broken == []


def test_the_guides_the_examples_and_the_starter_import_only_queuety():
    examples = [
        path
        for path in ROOT.glob("contrib/examples/**/*.py")
        if ".venv" not in str(path.relative_to(ROOT))
    ]
    (starter,) = ROOT.glob("plugins/**/jobs.py.txt")
    others = [
        f"{path.relative_to(ROOT)}: {found}"
        for path in [*GUIDES, *examples, starter]
        for found in re.findall(r"\b(?:from|import) `?queuety_[\w.]+", path.read_text())
    ]
    assert others == []


def test_the_page_of_the_queuety_package_lists_its_names_and_no_others():
    table = (ROOT / "docs/reference/queuety.md").read_text().split("\n## ")[1]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(queuety.__all__)


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_names_every_public_name(package):
    reference = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    names = importlib.import_module(package).__all__
    assert [name for name in names if not re.search(rf"`[@\w.]*\b{name}\b", reference)] == []
