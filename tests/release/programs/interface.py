"""Prints the public interface, in a form that can be compared between versions.

`offers` are statements that a program may rely on: a later version must keep them all.
`demands` say what a program must supply to each name: a later version must add nothing to them.
"""

import dataclasses
import dis
import enum
import gc
import importlib
import inspect
import json
import sys
import typing

import click
import pydantic
import starlette.routing

import queuety_core
from queuety_core.cli.main import cli
from queuety_dashboard import create_app

# No program can call these classes: their arguments have types that are not public.
MADE_BY_THE_KERNEL = {"queuety_core.Run", "queuety_core.Transaction"}

offers = set()
demands = {}


def is_plain(value):
    if isinstance(value, tuple | list):
        return all(map(is_plain, value))
    return value is None or isinstance(value, str | int | float)


def describe_default(name, value):
    if is_plain(value):
        offers.add(f"{name} defaults to {json.dumps(value)}")


def describe_function(name, function):
    if inspect.iscoroutinefunction(function):
        offers.add(f"{name} is async")
    demands[name] = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            offers.add(f"{name} takes any {parameter.kind.description} arguments")
            continue
        if parameter.kind != parameter.KEYWORD_ONLY:
            offers.add(f"{name} takes {parameter.name} at position {position}")
        if parameter.kind != parameter.POSITIONAL_ONLY:
            offers.add(f"{name} takes {parameter.name} by keyword")
        if parameter.default is parameter.empty:
            demands[name].append(parameter.name)
        describe_default(f"{name}({parameter.name})", parameter.default)


def members_of(cls):
    """Return the public names that our classes define, annotate or set in `__init__`."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("queuety_"):
            names.update(vars(base), inspect.get_annotations(base))
            if inspect.isfunction(init := vars(base).get("__init__")):
                stores = (op for op in dis.get_instructions(init) if op.opname == "STORE_ATTR")
                names.update(op.argval for op in stores)
    special = {"__call__", "__enter__", "__exit__", "__aenter__", "__aexit__"}
    return {name for name in names if not name.startswith("_") or name in special}


def describe_class(name, cls):
    for base in cls.__mro__[1:]:
        if base.__module__ == "builtins" or base.__name__ in queuety_core.__all__:
            offers.add(f"{name} is a {base.__name__}")
    for member in members_of(cls):
        offers.add(f"{name}.{member} exists")
        if inspect.isfunction(method := getattr(cls, member, None)) or inspect.ismethod(method):
            describe_function(f"{name}.{member}", method)
    if issubclass(cls, enum.Enum):
        offers.update(f"{name}.{member.name} is {member.value!r}" for member in cls)
    elif typing.Protocol in cls.__bases__:
        demands[name] = sorted(members_of(cls))
    elif hasattr(cls, "_fields") or dataclasses.is_dataclass(cls):
        describe_function(name, cls)  # The positions of its arguments are its fields' order.
    elif inspect.isfunction(cls.__init__) and name not in MADE_BY_THE_KERNEL:
        describe_function(name, cls.__init__)
    if inspect.isabstract(cls):
        demands[f"a subclass of {name}"] = sorted(cls.__abstractmethods__)


def describe_package(package):
    module = importlib.import_module(package)
    for public in module.__all__:
        name, value = f"{package}.{public}", getattr(module, public)
        offers.add(f"{name} exists")
        if typing.get_origin(value) is typing.Literal:
            offers.update(f"{name} allows {choice}" for choice in typing.get_args(value))
        elif inspect.isclass(value):
            describe_class(name, value)
        elif inspect.isfunction(value):
            describe_function(name, value)
        elif is_plain(value):
            offers.add(f"{name} is {value!r}")


def describe_plugins(plugins):
    offers.update(f"plugin {info.name} is {info.status}" for info in plugins.installed())
    for hook in ("queuety_drivers", "queuety_middleware"):
        offers.update(f"{hook} offers {name}" for name in plugins.offered(hook))
    for name, hook in vars(plugins.hook).items():
        if hook.spec:
            offers.add(f"hook {name} has firstresult={hook.spec.opts['firstresult']}")
            offers.update(f"hook {name} passes {argument}" for argument in hook.spec.argnames)


def describe_command(name, command):
    offers.add(f"command {name} exists")
    demands[f"command {name}"] = [found.opts[0] for found in command.params if found.required]
    arguments = [found for found in command.params if isinstance(found, click.Argument)]
    for position, argument in enumerate(arguments):
        offers.add(f"command {name} takes {argument.nargs} values at position {position}")
    for option in (found for found in command.params if isinstance(found, click.Option)):
        for flag in option.opts + option.secondary_opts:
            offers.add(f"command {name} takes {flag}{'' if option.is_flag else ' VALUE'}")
            choices = getattr(option.type, "choices", ())
            offers.update(f"command {name} takes {flag} {choice}" for choice in choices)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            describe_command(f"{name} {child}", command.get_command(context, child))


def describe_settings(name, kind):
    offers.add(f"setting {name} exists")
    for inner in typing.get_args(kind):
        describe_settings(name, inner)
    if inspect.isclass(kind) and issubclass(kind, pydantic.BaseModel):
        fields = {field.alias or key: field for key, field in kind.model_fields.items()}
        demands[f"setting {name}"] = [key for key, field in fields.items() if field.is_required()]
        for key, field in fields.items():
            describe_default(f"setting {name}.{key}", field.default)
            describe_settings(f"{name}.{key}", field.annotation)


def describe_routes(app):
    # The dashboard does not list its routes, so find the objects that it has made for them.
    dashboard = create_app(app, authorize=lambda request: True)
    for route in gc.get_objects():
        if type(route) is starlette.routing.Route:
            offers.update(f"route {method} {route.path_format}" for method in route.methods)
    del dashboard


app = queuety_core.Queuety("memory://", settings={"prometheus": {"dashboard": True}})
for package in sys.argv[1:]:
    describe_package(package)
describe_plugins(app.plugins)
describe_command("queuety", cli)
describe_settings("queuety", queuety_core.Settings)
for section in app.plugins.offered("queuety_settings"):
    kind = app.plugins.resolve("queuety_settings", "section", section)
    describe_settings(f"queuety.{section}", kind)
describe_routes(app)
print(json.dumps({"offers": sorted(offers), "demands": demands}))
