"""The import contracts cover every package, and catch what they are meant to."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent

CONFIG = """
[tool.importlinter]
root_packages = ["kernel", "first", "second", "third"]
contract_types = {contract_types}

[[tool.importlinter.contracts]]
name = "Public"
type = "top_level_only"
public_modules = ["first.aio"]

[[tool.importlinter.contracts]]
name = "Uses"
type = "may_use"
common = ["kernel"]
uses = ["second: first third"]
"""
SOURCES = {
    "kernel/__init__.py": "import first",
    "kernel/inner.py": "",
    "first/__init__.py": "import kernel, first.inner",
    "first/aio.py": "",
    "first/inner.py": "import kernel.inner",
    "second/__init__.py": "import first.aio, first.inner",
    "third/__init__.py": "def later():\n    import first",
}


def our_settings():
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]


def test_every_package_is_under_the_contracts():
    packages = [
        "queuety_core",
        *(path.parent.name for path in ROOT.glob("plugins/*/*/__init__.py")),
    ]
    assert sorted(our_settings()["importlinter"]["root_packages"]) == sorted(packages)


def test_the_wheel_takes_every_folder_of_plugins():
    folders = sorted({f"plugins/{path.parts[-3]}" for path in ROOT.glob("plugins/*/*/__init__.py")})
    assert our_settings()["hatch"]["build"]["targets"]["wheel"]["sources"] == folders


def test_the_contracts_name_each_import_that_breaks_them_and_no_other(tmp_path, monkeypatch):
    for name, text in SOURCES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    types = our_settings()["importlinter"]["contract_types"]
    (tmp_path / "pyproject.toml").write_text(CONFIG.format(contract_types=types))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    faults = [line for line in done.stdout.splitlines() if " imports " in line or " use " in line]
    assert faults == [
        "first.inner imports kernel.inner, which is private.",
        "second imports first.inner, which is private.",
        "kernel imports first, and kernel may not use first.",
        "third imports first, and third may not use first.",
        "second does not use third. Take that out of the contract.",
    ]
