"""Imports the modules that define jobs, and explains one that cannot be imported."""

import importlib
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from queuety_core.base.errors import ConfigError


def import_modules(modules: Sequence[str], folder: Path) -> None:
    if modules and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    for module in modules:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise ConfigError(
                f'imports: "{module}" could not be imported: {type(error).__name__}: {error}'
                f"{_place(error)}{_advice(module)}"
            ) from error


def _place(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in f[0]]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""


def _advice(module: str) -> str:
    dotted = module.removesuffix(".py").replace("/", ".").replace("\\", ".").strip(".")
    return "" if dotted == module else f'. Name a module, not a file: "{dotted}".'
