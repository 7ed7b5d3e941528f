"""Finds and reads the config file. This needs no pydantic, so `--help` can use it."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from queuety_core.base.errors import ConfigError
from queuety_core.config.plugins import Plugins
from queuety_core.config.variables import refuse_empty
from queuety_core.model.extensions import SettingsSource


@dataclass(frozen=True)
class Sources:
    """Unvalidated settings. A supervisor hands these to its runners, so that all agree."""

    file: Path | None
    folder: Path
    stored: dict[str, Any]
    overrides: dict[str, Any]
    outside: tuple[str, ...] = ()
    """The top-level keys of a file whose settings are under `[tool.queuety]`."""
    variables: dict[str, Any] | None = None
    """None until the environment has been read."""
    source: SettingsSource | None = None
    """What a plugin gave instead of a file."""
    asks_plugins: bool = False
    """Whether a plugin may yet give a source, since the user named neither a file nor a URL."""

    @property
    def label(self) -> str:
        """Where `stored` came from, for errors."""
        return self.source.name if self.source else str(self.file or "The settings")

    def from_plugins(self, plugins: Plugins) -> "Sources | None":
        """Return what replaces these sources, if a plugin has settings of its own."""
        if not self.asks_plugins or not (source := plugins.hook.queuety_settings_source()):
            return None
        return Sources(None, source.folder, dict(source.values), self.overrides, source=source)


def find_sources(named: str | os.PathLike[str] | None, overrides: Mapping[str, Any]) -> Sources:
    is_named = bool(named or os.environ.get("QUEUETY_CONFIG"))
    return replace(read_sources(find_config_file(named), overrides), asks_plugins=not is_named)


def find_config_file(named: str | os.PathLike[str] | None = None) -> Path | None:
    """Return the config file that an app would read here, if there is one."""
    if not named:
        refuse_empty("QUEUETY_CONFIG")
    if named := named or os.environ.get("QUEUETY_CONFIG"):
        return Path(os.path.expanduser(named)).absolute()
    own, shared = Path("queuety.toml").absolute(), Path("pyproject.toml").absolute()
    if own.exists():
        return own
    return shared if shared.exists() and _section_of(_parse(shared)) is not None else None


def read_sources(file: Path | None, overrides: Mapping[str, Any]) -> Sources:
    if file is None:
        return Sources(None, Path.cwd(), {}, dict(overrides))
    document = _parse(file)
    if file.name != "pyproject.toml" and "tool" not in document:
        return Sources(file, file.parent, document, dict(overrides))
    if (stored := _section_of(document)) is None:
        raise ConfigError(f"{file} has no [tool.queuety] table.")
    return Sources(file, file.parent, stored, dict(overrides), tuple(document))


def plugins_for(config: str | os.PathLike[str] | None) -> Plugins:
    """Load the plugins that the config file chooses, without validating the rest of it."""
    sources = find_sources(config, {})
    plugins = _plugins_in(sources)
    return _plugins_in(other) if (other := sources.from_plugins(plugins)) else plugins


def _plugins_in(sources: Sources) -> Plugins:
    def names(setting: str) -> list[str]:
        value = os.environ.get(f"QUEUETY_{setting.upper()}") or sources.stored.get(setting, "")
        return re.findall(r"[\w.-]+", str(value))

    if sources.source:
        sources.source.set_up()
    return Plugins(names("disable_plugins"), modules=names("load_plugins"), folder=sources.folder)


def _parse(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := file.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{file}: cannot read the config file: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{file} is not valid TOML: {error}.{_lookalike(text, error)}") from None


def _section_of(document: dict[str, Any]) -> dict[str, Any] | None:
    tool = document.get("tool")
    section = tool.get("queuety") if isinstance(tool, dict) else None
    return section if isinstance(section, dict) else None


def _lookalike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Name a pasted character, such as a no-break space or a curly quote, that looks right."""
    if not (place := re.search(r"line (\d+), column (\d+)", str(error))):
        return ""
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if found.isascii():
        return ""
    return f" The character there is a {unicodedata.name(found, ascii(found))}: retype it."
