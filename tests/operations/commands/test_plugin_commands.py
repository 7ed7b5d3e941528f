import pytest

from support.distributions import site

HELLO = """
@click.command()
@json_option
@pass_app
def hello(app, as_json):
    "Say hello."
    print_json(app.stats()) if as_json else print_table(["Pending"], [[app.stats().pending]])

@hookimpl
def queuety_commands():
    return [hello]
"""


@pytest.fixture
def install(tmp_path):
    with site(tmp_path / "site") as install:
        yield install


def test_a_plugins_command_gets_the_app_and_is_listed(shell, install):
    install("acme-hello", "hello", HELLO)
    shell("push shop.crash")
    assert shell.rows("hello") == ["Pending", "1"]
    assert shell.json("hello")["pending"] == 1
    assert "hello Say hello." in shell.rows("--help")
    assert "hello acme-hello 1.2 loaded commands" in shell.rows("plugins")
    shell.configure('disable_plugins = ["hello"]')
    assert "Say hello." not in shell("--help")
    assert 'The plugin "hello" is disabled.' in shell.run("hello", 2).stderr


def test_a_command_that_is_offered_twice_names_both_packages(shell, install):
    install("acme-one", "one", HELLO)
    install("acme-two", "two", HELLO)
    assert 'package acme-one and "two" of package acme-two' in shell.error("hello", 2)
    assert "hello Offered by two plugins, so it cannot run." in shell.rows("--help")


def test_a_broken_plugin_stops_only_what_needs_it(shell, install):
    install("acme-broken", "audit", "raise ImportError('needs libfoo')")
    install("acme-hello", "hello", HELLO)
    assert "hello Say hello." in shell.rows("--help")
    assert shell.rows("hello") == ["Pending", "0"]
    assert "audit acme-broken 1.2 broken ImportError: needs libfoo" in shell.rows("plugins")
    assert [p["name"] for p in shell.json("plugins") if p["error"]] == ["audit"]
    assert shell.json("check")["broken_plugins"] == ["audit"]
    shell.configure('[[middleware]]\nuse = "audit"')
    assert "needs libfoo" in shell.error("check", 2)


def test_a_broken_plugins_section_stops_only_workers_and_a_disabled_ones_nothing(shell, install):
    install("acme-broken", "audit", "raise ImportError('needs libfoo')")
    shell.configure("[audit]\nlevel = 2")
    shell("push shop.crash")
    assert shell.json("stats")["pending"] == 1
    assert '"audit" has settings, but is broken (ImportError: needs libfoo)' in shell.error(
        "check", 2
    )
    shell.configure('disable_plugins = ["audit"]\n[audit]\nlevel = 2')
    assert shell.json("check")["broken_plugins"] == []
    shell.configure('disable_plugins = ["audit"]\n[audits]\nlevel = 2')
    assert 'no setting "audits"' in shell.error("stats", 2)
