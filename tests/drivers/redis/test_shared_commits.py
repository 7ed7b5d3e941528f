import pytest

from queuety_core import Queuety
from support.shared_commits import check_cells_share_a_commit, check_pushes_share_a_commit


@pytest.mark.parametrize("check", [check_pushes_share_a_commit, check_cells_share_a_commit])
def test_writes_that_meet_share_a_commit(server, monkeypatch, check):
    with Queuety(server.url) as app:
        check(app, monkeypatch)
