"""`queuety` hands out other packages' names, and loads each when it is first used."""

import ast
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import queuety

ROOT = Path(__file__).parents[2]
MODULES = [
    "queuety",
    *(f"queuety.{m.name}" for m in pkgutil.iter_modules(queuety.__path__) if m.name[0] != "_"),
]
LAZY_PACKAGES = [
    path.parent.name
    for path in sorted(ROOT.glob("plugins/*/queuety_*/__init__.py"))
    if "= lazy_names(" in path.read_text()
]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def loaded_by(code):
    done = python("-c", f"import sys\n{code}\nprint(*sys.modules)")
    assert done.returncode == 0, done.stderr
    return {name.partition(".")[0] for name in done.stdout.split()}


def homes_for_type_checkers(module):
    tree = ast.parse(Path(module.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return {alias.name: node.module for node in imports for alias in node.names}


@pytest.mark.parametrize("name", MODULES)
def test_each_name_is_the_very_object_that_its_home_package_publishes(name):
    if name == "queuety.django":
        pytest.importorskip("django")
    module = importlib.import_module(name)
    homes = homes_for_type_checkers(module)
    assert module.__all__
    for public in module.__all__:
        home = importlib.import_module(homes[public])
        assert public in home.__all__
        assert getattr(module, public) is getattr(home, public)


@pytest.mark.parametrize("name", LAZY_PACKAGES)
def test_a_plugins_lazy_names_are_those_that_type_checkers_see(name):
    package = importlib.import_module(name)
    homes = homes_for_type_checkers(package)
    for public in set(package.__all__) - set(vars(package)):
        assert getattr(package, public) is getattr(importlib.import_module(homes[public]), public)
    assert not hasattr(package, "no_such_name")


def test_every_error_of_the_kernel_can_be_caught_by_name():
    import queuety_core

    names = {name: getattr(queuety_core, name) for name in queuety_core.__all__}
    errors = {
        name
        for name, value in names.items()
        if isinstance(value, type) and issubclass(value, queuety.QueuetyError)
    }
    assert "JobNotFound" in errors
    assert errors - set(queuety.__all__) == set()


def test_importing_the_package_loads_nothing_else():
    added = loaded_by("import queuety") - loaded_by("import typing") - sys.stdlib_module_names
    assert added == {"queuety", "queuety_lazy"}


def test_a_name_loads_its_own_package_and_nothing_heavy():
    loaded = loaded_by("from queuety import job, Queuety, Timeout")
    assert {name for name in loaded if name.startswith("queuety")} == {
        "queuety",
        "queuety_core",
        "queuety_lazy",
        "queuety_timeout",
    }
    assert not loaded & {"click", "django", "pydantic", "pytest", "rich", "sqlalchemy"}


def test_no_name_of_the_package_itself_needs_an_extra():
    extras = {"boto3", "django", "pika", "psycopg", "pymysql", "pytest", "redis", "starlette"}
    assert not loaded_by("from queuety import *\nfrom queuety.aio import *") & extras


def test_completion_offers_the_names():
    assert dir(queuety) == sorted(queuety.__all__)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Timeot", ' Did you mean "Timeout"?'),
        ("chain", ' Did you mean "Chain"?'),
        ("rate_limited", ' Did you mean "RateLimited"?'),
        ("Cell", " Import it from queuety_core."),
        ("Publish", " Import it from queuety.rabbitmq or queuety.sqs."),
        ("xyzzy", ""),
    ],
)
def test_a_near_miss_is_told_the_name_or_where_it_is(name, advice):
    with pytest.raises(ImportError) as caught:
        exec(f"from queuety import {name}")
    assert str(caught.value) == f"cannot import name {name!r} from 'queuety'.{advice}"
    with pytest.raises(AttributeError) as caught:
        getattr(queuety, name)
    assert str(caught.value) == f"module 'queuety' has no attribute {name!r}.{advice}"


@pytest.mark.parametrize("module", MODULES[1:])
def test_a_name_that_only_a_submodule_has_is_traced_to_it(module):
    for name in set(importlib.import_module(module).__all__) - set(queuety.__all__):
        with pytest.raises(AttributeError, match=module):
            getattr(queuety, name)
    done = python("-c", f"import queuety; {module}")
    assert f"write `import {module}`" in done.stderr


def test_the_package_runs_as_the_command():
    done = python("-m", "queuety", "--url", "memory://", "nonsense")
    assert done.returncode == 2
    assert "Usage: queuety " in done.stderr
    assert 'There is no command "nonsense"' in done.stderr
