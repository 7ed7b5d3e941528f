"""The manual's examples run, its links lead somewhere, and its reference names every public name.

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


def some(items):
    """Return the items as a list. A check of nothing would pass, so there must be at least one."""
    found = list(items)
    assert found, "There is nothing to check. Have the files moved?"
    return found


def files(folder, pattern):
    """Find files at any depth, leaving out hidden folders and installed packages."""
    found = []
    for parent, folders, _ in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".")
            and name != "node_modules"
            and not Path(parent, name, "pyvenv.cfg").exists()
        ]
        found += Path(parent).glob(pattern)
    return some(sorted(found))


ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
INDEX = DOCS / "README.md"
PAGES = [ROOT / "README.md", *files(DOCS, "*.md")]
PACKAGES = [
    "queuety_core",
    *some(sorted(path.parent.name for path in ROOT.glob("plugins/*/*/__init__.py"))),
]
# The other pages are not for those who write applications, or tell of older imports.
GUIDES = [
    ROOT / "README.md",
    DOCS / "quickstart.md",
    DOCS / "migrating.md",
    DOCS / "guarantees.md",
    *files(DOCS / "guides", "*.md"),
    *files(DOCS / "production", "*.md"),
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


def links(page):
    """Return the page's links to files of the repository."""
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))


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
    return some(
        pytest.param(page, id=str(page.relative_to(ROOT))) for page in PAGES if having(page)
    )


@pytest.mark.slow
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
        for name, written in some(tomllib.loads(text).items()):
            loaded = getattr(settings, name) if hasattr(settings, name) else settings.section(name)
            assert as_written(loaded, written) == written


@pytest.mark.parametrize("page", pages(lambda page: "```" in page.read_text()))
def test_no_example_is_hidden_from_these_checks(page):
    """An indented or unclosed block would not be found, and one marked `py` would not be run."""
    assert re.findall(r"```(?:py|toml).*", prose(page)) == []
    assert blocks(page, "py") + blocks(page, "python3") == []


def test_links_lead_to_files_and_headings():
    found = [(page, link) for page in files(ROOT, "*.md") for link in links(page)]
    assert any("#" in link for _, link in found)
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page, link in found
        if not leads_somewhere(page, link)
    ]
    assert broken == []


def test_a_link_to_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `job`'s end\n## Twice\n## Twice\n```sh\n# comment\n```\n"
        "[a](#a-jobs-end) [b](page.md#twice-1) [c](page.md) [d](https://example.com)\n"
        "[e](#twice-2) [f](page.md#comment) [g](other.md)\n"
    )
    broken = [link for link in links(page) if not leads_somewhere(page, link)]
    assert broken == ["#twice-2", "page.md#comment", "other.md"]


def test_the_index_links_every_page():
    linked = {(DOCS / link.partition("#")[0]).resolve() for link in links(INDEX)}
    assert [page for page in files(DOCS, "*.md") if page not in {INDEX, *linked}] == []


def test_the_readme_has_the_test_command_that_ci_runs():
    (command,) = re.findall(r"^python3 .*pytest.*$", (ROOT / "README.md").read_text(), re.M)
    assert f"\n{command} || exit 1\n" in (ROOT / ".ci/run").read_text()


def test_the_guides_the_examples_and_the_starter_import_only_queuety():
    examples = files(ROOT / "contrib/examples", "*.py")
    (starter,) = ROOT.glob("plugins/**/jobs.py.txt")
    others = [
        f"{path.relative_to(ROOT)}: {found}"
        for path in [*GUIDES, *examples, starter]
        for found in re.findall(r"\b(?:from|import) `?queuety_[\w.]+", path.read_text())
    ]
    assert others == []


def test_the_page_of_the_queuety_package_lists_its_names_and_no_others():
    table = (DOCS / "reference/queuety.md").read_text().split("\n## ")[1]
    assert sorted(re.findall(r"`(\w+)`", table)) == some(sorted(queuety.__all__))


def test_the_reference_names_every_public_name():
    reference = "".join(page.read_text() for page in files(DOCS / "reference", "*.md"))
    names = some(
        (package, name) for package in PACKAGES for name in importlib.import_module(package).__all__
    )
    missing = [
        f"{package}.{name}"
        for package, name in names
        if not re.search(rf"`[@\w.]*\b{name}\b", reference)
    ]
    assert missing == []
