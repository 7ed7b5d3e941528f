"""Installs plugins as pip would: a module beside a dist-info folder, on the import path."""

import contextlib
import sys
import textwrap

from queuety_core.config import entry_points


@contextlib.contextmanager
def site(folder):
    """Yield `install(package, plugin_name, source)`."""

    def install(package, name, source):
        module = package.replace("-", "_")
        prelude = "import click\nfrom queuety_core import *\n"
        (folder / f"{module}.py").write_text(prelude + textwrap.dedent(source))
        info = folder / f"{module}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[queuety]\n{name} = {module}\n")
        entry_points.entry_points.cache_clear()

    folder.mkdir()
    sys.path.insert(0, str(folder))
    try:
        yield install
    finally:
        sys.path.remove(str(folder))
        entry_points.entry_points.cache_clear()
