"""Text from a job cannot steer a terminal, or pass for a line of the worker's."""

import pytest

JOBS = r"""
    import logging

    @job
    def sly():
        try:
            raise ValueError("\x1b[2J\n2030-01-01 00:00:00 forged")
        except ValueError:
            logging.getLogger("shop").exception("one\r\x1b[31m\u202e\n2030-01-01 00:00:00 forged")
"""


def test_a_jobs_log_lines_are_escaped_and_indented(sqlite_project):
    sqlite_project.define(JOBS)
    sqlite_project.push("sly")
    output = sqlite_project.run("work", "--burst").stdout
    assert "one\\r\\x1b[31m\\u202e\n" in output
    assert output.count("\n    2030-01-01 00:00:00 forged") == 2
    assert "\x1b" not in output


@pytest.mark.parametrize("command", ["pause", "resume"])
def test_a_queues_name_cannot_reorder_the_line(sqlite_project, command):
    assert '"a\\u202eb"' in sqlite_project.run(command, "a\u202eb").stdout
