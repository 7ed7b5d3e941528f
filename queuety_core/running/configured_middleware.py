"""The middleware that wraps a job without the job asking: from plugins and the config file."""

import fnmatch
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING

from queuety_core.base.errors import ConfigError, QueuetyError, suggestion
from queuety_core.base.times import parse_seconds
from queuety_core.jobs.registry import by_name
from queuety_core.model.outcomes import Failure
from queuety_core.protocols import Middleware
from queuety_core.running.middleware_chain import handler_of

if TYPE_CHECKING:
    from queuety_core.config.plugins import Plugins
    from queuety_core.config.settings import MiddlewareEntry, Settings


def resolve_layers(
    settings: "Settings", plugins: "Plugins", everywhere: Collection[Middleware]
) -> Callable[[str, str], tuple[Middleware, ...]]:
    """Build and check the middleware, and return a look-up by a job's name and queue."""
    configured = []
    for number, entry in enumerate(settings.middleware, 1):
        try:
            configured.append((entry, _build(plugins, entry)))
        except Exception as error:
            problem = error if isinstance(error, QueuetyError) else Failure.of(error)
            where = f"{settings.file or 'The settings'}: [[middleware]] number {number}"
            raise ConfigError(f"{where}: {problem}") from error

    @functools.lru_cache(maxsize=4096)
    def layers(name: str, queue: str) -> tuple[Middleware, ...]:
        chosen = [
            middleware
            for entry, middleware in configured
            if _matches(name, entry.jobs) and _matches(queue, entry.queues)
        ]
        return (*everywhere, *chosen)

    return layers


def _build(plugins: "Plugins", entry: "MiddlewareEntry") -> Middleware:
    factory = plugins.resolve("queuety_middleware", "middleware", entry.use)
    arguments, parameters = dict(entry.model_extra or {}), inspect.signature(factory).parameters
    _check_arguments(entry.use, parameters, arguments)
    for name, each in parameters.items():
        # Only text that ends in a unit is read, since a bare number may stand for minutes.
        is_duration = any(word in str(each.annotation) for word in ("timedelta", "Duration"))
        if is_duration and isinstance(text := arguments.get(name), str) and text[-1:].isalpha():
            arguments[name] = timedelta(seconds=parse_seconds(text, name))
    for pattern in entry.jobs or ():
        if not any(fnmatch.fnmatchcase(name, pattern) for name in by_name):
            raise ConfigError(f'"{pattern}" matches no job.{suggestion(pattern, by_name)}')
    middleware: Middleware = factory(**arguments)
    handler_of(middleware)
    return middleware


def _check_arguments(
    use: str, parameters: Mapping[str, inspect.Parameter], given: Collection[str]
) -> None:
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    named = {name: each for name, each in parameters.items() if each.kind in kinds}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for name in given:
        if name not in named and not takes_any:
            hint = suggestion(name, [*named, "jobs", "queues"])
            listed = f" It takes: {', '.join(named) or 'none'}."
            raise ConfigError(f'"{use}" has no argument "{name}".{hint or listed}')
    for name, each in named.items():
        if each.default is each.empty and name not in given:
            raise ConfigError(f'"{use}" needs the argument "{name}".')


def _matches(name: str, patterns: list[str] | None) -> bool:
    return patterns is None or any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
