import pytest

from support import mysql_server


@pytest.fixture(scope="session", params=["mariadb", pytest.param("mysql", marks=pytest.mark.slow)])
def server(request):
    # These tests crash the server but never its host, so it need not wait for the disk.
    quick = ("--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0")
    quick += ("--innodb-flush-method=nosync", "--innodb-file-per-table=OFF")
    with mysql_server.running(request.param, *quick) as server:
        yield server


@pytest.fixture
def url(server):
    return server.create_database()
