"""A program or plugin that was written for version 0.1.0 runs on today's code."""

import dataclasses
import json

import pytest

from release.installs import PROGRAMS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def interfaces(release, today, release_source):
    """What the release and today's code each have, under the release's packages."""
    plugins = [folder.name for folder in (release_source / "plugins").iterdir()]
    packages = ["queuety_core", "queuety_core.testing", "queuety_durable.aio", *plugins]
    program = PROGRAMS / "interface.py"
    return [json.loads(install.run(program, *packages)) for install in (release, today)]


def test_all_that_it_offered_is_still_there(interfaces):
    old, new = interfaces
    one_of_each_kind = {
        "queuety_core.Queuety.push takes payload at position 2",
        "queuety_core.JobRecord.history exists",
        "queuety_core.Cell takes expires_at at position 2",
        "hook queuety_jobs_ended passes tx",
        "command queuety flows show takes --state VALUE",
        "setting queuety.schedule.overlap exists",
        "route POST /api/jobs/{id}/retry",
    }
    assert one_of_each_kind <= set(old["offers"])
    lost = sorted(set(old["offers"]) - set(new["offers"]))
    assert not lost, "No longer true:\n" + "\n".join(lost)


def test_nothing_demands_a_new_argument_method_or_setting(interfaces):
    old, new = (interface["demands"] for interface in interfaces)
    assert "claim" in old["queuety_core.Driver"]
    added = {name: set(new[name]) - set(old[name]) for name in old.keys() & new.keys()}
    assert {name: demands for name, demands in added.items() if demands} == {}


def test_its_example_plugin_passes_its_own_tests(today, release_source, tmp_path):
    plugin, packages = release_source / "contrib/queuety-example-plugin", tmp_path / "packages"
    today.run("-m", "pip", "install", "-q", "--no-deps", "--target", packages, plugin)
    with_plugin = dataclasses.replace(today, variables={"PYTHONPATH": str(packages)})
    with_plugin.run("-m", "pytest", "-q", plugin)
