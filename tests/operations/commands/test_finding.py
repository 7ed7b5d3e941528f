"""Finding jobs by what they hold, and listing groups."""

import pytest

from support.dashboard import add_worker


def found(shell, options):
    return [job["id"] for job in shell.json(f"jobs {options}")]


def test_jobs_are_found_and_changed_by_payload_meta_text_and_group(shell):
    number = shell.app.push("order", {"id": 4711, "shop": "de"}, group="acme", meta={"user": 7})
    word = shell.app.push("order", {"id": "4711", "shop": "a=b\0"})
    for options, ids in [
        ("--payload id=4711", [number]),
        ("""--payload 'id="4711"'""", [word]),
        ("--payload id=4711 --payload shop=fr", []),
        ("--meta user=7", [number]),
        ("--group acme", [number]),
        ("--text a=b", [word]),
        ("--text 471", [word, number]),
        (f"--text 471 --before {word}", [number]),
        (f"--text 471 --before {10**30}", [word, number]),
    ]:
        assert found(shell, options) == ids, options
    assert f"--before {word}" in shell.run("jobs --text 471 --limit 1").stderr
    assert shell.run("jobs --text 471 --limit 2").stderr == ""

    assert shell("cancel --payload id=4711") == "1 job cancelled.\n"
    assert shell("retry --group acme --state cancelled --dry-run") == "1 job would be retried.\n"
    assert shell("delete --text a=b") == "1 job deleted.\n"
    assert found(shell, "") == [number]


@pytest.mark.parametrize(
    "options",
    [
        "--payload 4711",
        "--payload =1",
        """--payload '{"a": "="}'""",
        "--meta a=1 --meta a=2",
        "--text ''",
        "--group ''",
    ],
)
def test_a_bad_filter_deletes_nothing(shell, options):
    shell.app.push("order", {"a": 1})
    assert options.split()[0].lstrip("-") in shell.run(f"delete {options}", 2).stderr
    assert shell.app.stats().pending == 1


def test_groups_are_listed_with_their_caps(shell):
    assert "No group" in shell("groups")
    caps = {"default": {"concurrency": 8, "group_concurrency": 2}}
    add_worker(shell.app, "box", ["default"], caps=caps, local_caps={"default": 3})
    assert shell.rows("workers")[1].startswith("box default (3 at once) 1 1")
    for group in ("large", "large", None):
        shell.app.push("order", group=group)
    assert shell.rows("groups") == [
        "Group Ready Processing Cap",
        "large 2 0 2",
        "(none) 1 0",
        "The whole queue has a cap of 8.",
    ]
    assert shell.json("groups")[0]["caps"] == {"concurrency": 8, "group_concurrency": 2}
    assert "There are more" in shell.run("groups --limit 1").stderr
