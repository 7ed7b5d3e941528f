import pytest

from support import mysql_server, redis_server


@pytest.fixture(
    params=[
        "sqlite",
        "postgres",
        *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("redis", "mariadb", "mysql")),
    ]
)
def url(request):
    """A database on each store that several processes can share."""
    if request.param == "redis":
        with redis_server.running() as server:
            yield server.url
    elif request.param in ("mariadb", "mysql"):
        with mysql_server.running(request.param) as server:
            yield server.create_database()
    else:
        yield request.getfixturevalue(f"{request.param}_url")
