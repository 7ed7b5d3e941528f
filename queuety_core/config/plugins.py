"""Finds and loads plugins, keeping a broken one from harming the rest."""

import functools
import importlib
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pluggy

from queuety_core.base.errors import ConfigError, suggestion
from queuety_core.config.entry_points import entry_points
from queuety_core.model.extensions import Option
from queuety_core.model.needs import missing_plugin
from queuety_core.model.rows import JobRow


class _Offer(NamedTuple):
    """Something that a plugin offers under a name, such as a driver or a command."""

    plugin: str
    thing: Any


class _Origin(NamedTuple):
    """Where a plugin came from. The application's own have no distribution."""

    name: str
    distribution: Any


@dataclass(frozen=True)
class PluginInfo:
    """An installed plugin. `status` is `loaded`, `disabled` or `broken`."""

    name: str
    package: str
    version: str
    status: str
    hooks: tuple[str, ...] = ()
    error: str | None = None


@functools.cache
def _package(dist: Any) -> tuple[str, str]:
    """Return a name and a version. Parsing metadata is slow, so only reports ask for this."""
    return (dist.name, dist.version) if dist else ("this program", "")


def _import(name: str, folder: Path | None) -> ModuleType:
    if folder and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    module = importlib.import_module(name)
    # Its hooks are not defined yet, so it would load as a plugin that does nothing.
    if getattr(module.__spec__, "_initializing", False):
        raise ConfigError("Importing it builds an app. Import that module inside its hooks.")
    return module


def _is_marked(function: object) -> bool:
    return hasattr(function, "queuety_spec") or hasattr(function, "queuety_impl")  # pluggy's marks.


class Plugins:
    """The plugins of one app."""

    def __init__(
        self,
        disabled: Collection[str] = (),
        extra: Collection[object] = (),
        *,
        modules: Sequence[str] = (),
        folder: Path | None = None,
    ) -> None:
        """`extra` are plugin objects. `modules` are named, and may lie in `folder`."""
        self._manager = pluggy.PluginManager("queuety")
        # By name, as a plugin's are found: they mention every layer, and this is a low one.
        self._manager.add_hookspecs(importlib.import_module("queuety_core.hookspecs"))
        self._origins: dict[str, _Origin] = {}
        self._errors: dict[str, str] = {}
        self._disabled = set(disabled)
        self._provided: dict[str, Any] = {}
        names = [point.name for point in entry_points()]
        for name in self._disabled.difference(names):
            raise ConfigError(
                f'disable_plugins: there is no plugin "{name}".{suggestion(name, names)}'
            )
        # pluggy calls the last registered first.
        for number, plugin in reversed(list(enumerate(extra))):
            name = getattr(plugin, "__name__", type(plugin).__name__)
            self._origins[key := f"{name} {number}"] = _Origin(name, None)
            self._manager.register(plugin, key)
        given = set(self._origins)
        for module in reversed(modules):
            self._load(module, _Origin(module, None), functools.partial(_import, module, folder))
        for point in reversed(entry_points()):
            self._load(f"{point.name} {point.value}", _Origin(point.name, point.dist), point.load)
        self._add_hookspecs()
        self._check_hook_names()
        self._check_hook_bodies()
        for key in self._errors.keys() & given:
            raise ConfigError(f'The plugin "{self._origins[key].name}": {self._errors[key]}')

    @property
    def hook(self) -> Any:
        """pluggy's hook relay: call `hook.NAME(...)` with keyword arguments."""
        return self._manager.hook

    @functools.cached_property
    def loaded(self) -> frozenset[str]:
        """The names of the plugins that are in use."""
        return frozenset(self._origins[key].name for key, _ in self._manager.list_name_plugin())

    def can_change(self, job: JobRow) -> bool:
        """Whether all the plugins that a job needs are loaded, so that it may be ended here."""
        return missing_plugin(job.options, self.loaded) is None

    def installed(self) -> list[PluginInfo]:
        """Describe every plugin, including the disabled and the broken."""
        return [self._describe(key) for key in sorted(self._origins)]

    def offered(self, hook: str) -> list[str]:
        """Return the names that plugins offer through a hook that gives a mapping, or commands."""
        return sorted(self._offers(hook))

    def resolve(self, hook: str, kind: str, name: str) -> Any:
        """Return the one thing offered under `name`. `kind` says what it is, for errors."""
        offers = self._offers(hook)
        if name not in offers:
            hint = suggestion(name, offers) or f" There are: {', '.join(sorted(offers)) or 'none'}."
            raise ConfigError(f'No plugin offers the {kind} "{name}".{hint}{self.absences()}')
        if len(offers[name]) > 1:
            infos = [self._describe(offer.plugin) for offer in offers[name]]
            rivals = " and ".join(f'"{info.name}" of package {info.package}' for info in infos)
            raise ConfigError(
                f'The {kind} "{name}" is offered twice, by the plugins {rivals}. '
                "Uninstall one, or list it in disable_plugins."
            )
        return offers[name][0].thing

    def provided(self, name: str) -> Any:
        """Return what a plugin supplies under this name, through `queuety_provides`."""
        if name not in self._provided:
            if name not in self._offers("queuety_provides"):  # It is no typo, so needs no guess.
                raise ConfigError(f'No plugin in use provides "{name}".{self.absences()}')
            path = self.resolve("queuety_provides", "name", name)
            self._provided[name] = pkgutil.resolve_name(path)
        return self._provided[name]

    def absences(self) -> str:
        """Return sentences about plugins that are not in use, to add to an error."""
        return "".join(
            f' The plugin "{info.name}" is {info.status}{f" ({info.error})" if info.error else ""}.'
            for info in self.installed()
            if info.status != "loaded"
        )

    @functools.cached_property
    def _options(self) -> dict[str, Option]:
        """The options that plugins add to job classes and pushes."""
        names = self.offered("queuety_options")
        return {name: self.resolve("queuety_options", "option", name) for name in names}

    def _call(self, hook: str, **arguments: Any) -> Any:
        """Call a hook. If it raises, note on the exception which plugin did."""
        caller = getattr(self.hook, hook)
        try:
            return caller(**arguments)
        except BaseException as error:
            running = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
            for each in caller.get_hookimpls():
                if getattr(each.function, "__code__", None) in running:
                    name = self._origins[each.plugin_name].name
                    error.add_note(f'The plugin "{name}" raised this in {hook}.')
            raise

    def _refuse_ignored_hooks(self, modules: Sequence[str]) -> None:
        """Raise for a `@hookimpl` function in an imported module that is no plugin."""
        loaded = {each.function for c in vars(self.hook).values() for each in c.get_hookimpls()}
        for module in modules:
            for name, it in vars(sys.modules[module]).items():
                if inspect.isfunction(it) and hasattr(it, "queuety_impl") and it not in loaded:
                    raise ConfigError(
                        f'{module}.{name} would never be called, because "{module}" is not a '
                        f'plugin. Move it to a module of its own, and add load_plugins = ["hooks"].'
                    )

    def _load(self, key: str, origin: _Origin, load: Callable[[], object]) -> None:
        self._origins[key] = origin
        if origin.name not in self._disabled:
            try:
                if not self._manager.is_registered(plugin := load()):
                    self._manager.register(plugin, key)
            except (Exception, SystemExit) as error:
                self._leave_out(key, error)

    def _add_hookspecs(self) -> None:
        for implementation in self.hook.queuety_hookspecs.get_hookimpls():
            try:
                for specs in implementation.function():
                    self._manager.add_hookspecs(specs)
            except (Exception, SystemExit) as error:
                self._leave_out(implementation.plugin_name, error)

    def _check_hook_names(self) -> None:
        """Leave out a plugin with a hook that pluggy would silently never call."""
        callers = vars(self.hook)
        known = [name for name, caller in callers.items() if caller.has_spec()]
        for name in callers.keys() - known:
            for implementation in callers[name].get_hookimpls():
                if not implementation.optionalhook:
                    problem = ConfigError(f'There is no hook "{name}".{suggestion(name, known)}')
                    self._leave_out(implementation.plugin_name, problem)
        for key, plugin in self._manager.list_name_plugin():
            for name in set(dir(plugin)).intersection(known):
                if inspect.isroutine(found := getattr(plugin, name)) and not _is_marked(found):
                    self._leave_out(key, ConfigError(f'"{name}" lacks the decorator @hookimpl.'))

    def _check_hook_bodies(self) -> None:
        """Leave out a plugin with a hook whose code would not run when it is called."""
        for name, caller in vars(self.hook).items():
            for each in caller.get_hookimpls() if caller.has_spec() else ():
                code, returns = each.function, caller.spec.function.__annotations__.get("return", 0)
                if inspect.iscoroutinefunction(code) or inspect.isasyncgenfunction(code):
                    problem = "is async, and nothing awaits a hook. Write def, not async def."
                elif inspect.isgeneratorfunction(code) and returns in (None, "None"):
                    if each.wrapper or each.hookwrapper:
                        continue
                    problem = "uses yield, so its code would not run. Remove the yield."
                else:
                    continue
                self._leave_out(each.plugin_name, ConfigError(f'"{name}" {problem}'))

    def _leave_out(self, key: str, error: BaseException) -> None:
        self._errors[key] = f"{type(error).__name__}: {error}"
        if self._manager.has_plugin(key):
            self._manager.unregister(name=key)
            vars(self).pop("loaded", None)

    def _offers(self, hook: str) -> dict[str, list[_Offer]]:
        offers: dict[str, list[_Offer]] = {}
        reserved: set[str] = set()
        for implementation in getattr(self.hook, hook).get_hookimpls()[::-1]:
            try:
                found = implementation.function() or ()
                if hook == "queuety_commands":
                    found = {command.name: command for command in found}
                for name, thing in dict(found).items():
                    if implementation.tryfirst:  # pluggy has put these ahead of the others.
                        reserved.add(name)
                    elif name in reserved:
                        continue
                    offers.setdefault(name, []).append(_Offer(implementation.plugin_name, thing))
            except (Exception, SystemExit) as error:
                self._leave_out(implementation.plugin_name, error)
        return offers

    def _describe(self, key: str) -> PluginInfo:
        name, dist = self._origins[key]
        origin = (name, *_package(dist))
        if key in self._errors:
            return PluginInfo(*origin, status="broken", error=self._errors[key])
        if name in self._disabled:
            return PluginInfo(*origin, status="disabled")
        callers = self._manager.get_hookcallers(self._manager.get_plugin(key)) or []
        return PluginInfo(*origin, "loaded", tuple(sorted(caller.name for caller in callers)))
