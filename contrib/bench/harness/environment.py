"""The virtual environment that holds the peers and this checkout."""

import hashlib
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable, Collection
from pathlib import Path

from harness.catalog import SIDES

BENCH = Path(__file__).resolve().parent.parent
CHECKOUT = BENCH.parent.parent
DEFAULT_VENV = CHECKOUT / ".bench"
REQUIREMENTS = BENCH / "requirements.txt"
# The last version that runs on Node 20.
GRAPHILE_WORKER = "graphile-worker@0.17.3"
# A folder inside the environment.
NODE = "node"
INSTALL_SECONDS = 900


def prepare(folder: Path, sides: Collection[str]) -> Path:
    """Create or reuse the environment in `folder`, for these sides, and return its interpreter."""
    python = folder / "bin" / "python"
    if not python.exists():
        if folder.exists() and any(folder.iterdir()):
            sys.exit(f"{folder} is not a virtual environment. Give --venv a new or empty folder.")
        venv.create(folder, with_pip=True, symlinks=True)
        (folder / ".gitignore").write_text("*\n")
    pins = ["--requirement", str(REQUIREMENTS)]
    _install(folder, "peers", REQUIREMENTS.read_text(), lambda: _pip(folder, "install", *pins))
    # The path counts, so that an environment last used by another checkout is turned to this one.
    version = f"{CHECKOUT}\n{(CHECKOUT / 'pyproject.toml').read_text()}"
    checkout = ["--editable", f"{CHECKOUT}[encryption,mysql,postgres,redis,web]"]
    _install(folder, "checkout", version, lambda: _pip(folder, "install", *pins, *checkout))
    _check_source(python, CHECKOUT / "queuety_core")
    if any(SIDES[side].module == "graphile" for side in sides):
        _install(folder, "graphile-worker", GRAPHILE_WORKER, lambda: _install_graphile(folder))
    return python


def _install(folder: Path, name: str, version: str, install: Callable[[], None]) -> None:
    """Call `install`, unless that version was the last to be installed under this name."""
    stamp = folder / f"{name}.installed"
    digest = hashlib.sha256(version.encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing {name} into {folder}", file=sys.stderr)
    stamp.unlink(missing_ok=True)
    install()
    stamp.write_text(digest)


def _install_graphile(folder: Path) -> None:
    if shutil.which("npm") is None:
        sys.exit("npm was not found. Install Node.js, or leave graphile-worker out of --sides.")
    (folder / NODE).mkdir(exist_ok=True)
    quiet = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    _run("npm", "install", "--prefix", str(folder / NODE), *quiet, GRAPHILE_WORKER)


def _check_source(python: Path, expected: Path) -> None:
    """Stop if `python` would measure some other copy of Queuety."""
    code = "import importlib.util as u; print(u.find_spec('queuety_core').origin)"
    found = subprocess.check_output([python, "-I", "-c", code], text=True, timeout=60).strip()
    if not Path(found).resolve().is_relative_to(expected.resolve()):
        sys.exit(f"{python} imports {found}, not from {expected}. Give --venv a new folder.")


def _pip(folder: Path, *arguments: str) -> None:
    python = str(folder / "bin" / "python")
    _run(python, "-m", "pip", "--disable-pip-version-check", "--quiet", *arguments)


def _run(*command: str) -> None:
    if subprocess.run(command, stdout=sys.stderr, timeout=INSTALL_SECONDS, check=False).returncode:
        sys.exit(f"This failed, and its output is above: {' '.join(command)}")
