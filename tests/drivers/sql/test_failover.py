"""With several hosts in its URL, the PostgreSQL driver stops waiting for a dead one."""

import contextlib
import socket
import threading

import pytest

from queuety_core import Queuety
from queuety_postgres.host_order import with_host_first, with_silent_host_last


@pytest.fixture
def dead_host():
    """Yield a port that hangs up on whoever connects, and the list of those who did."""
    callers = []

    def hang_up():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as caller:
                    callers.append(caller)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, daemon=True).start()
        yield listener.getsockname()[1], callers
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(("wanted", "tries_it_again"), [("read-write", False), ("any", True)])
def test_the_primary_that_answered_is_tried_first(own_server, dead_host, wanted, tries_it_again):
    port, callers = dead_host
    hosts = f"127.0.0.1:{port},127.0.0.1:{own_server.port}"
    with Queuety(f"postgresql://queuety@{hosts}/postgres?target_session_attrs={wanted}") as app:
        app.stats()
        assert callers
        callers.clear()
        app.driver.close()
        app.stats()
    assert bool(callers) == tries_it_again


def test_a_host_is_tried_last_once_it_has_gone_silent():
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        port = listener.getsockname()[1]
        options = {"host": "127.0.0.1,b", "port": f"{port},2", "target_session_attrs": "primary"}

        assert with_silent_host_last(options, 30) == options
        # That connection is never accepted, so the backlog is full and later ones get no answer.
        assert with_silent_host_last(options, 0.05) == options | {
            "host": "b,127.0.0.1",
            "port": f"2,{port}",
        }
        preference = options | {"target_session_attrs": "any"}
        assert with_silent_host_last(preference, 0.05) == preference


@pytest.mark.parametrize(
    ("given", "changed"),
    [
        ({"host": "a,b,c", "port": "1,2,3"}, {"host": "b,c,a", "port": "2,3,1"}),
        ({"host": "a,b", "port": "2"}, {"host": "b,a"}),
        ({"host": "a,b", "port": "1,"}, {"host": "b,a", "port": ",1"}),
        ({"host": "a,b", "hostaddr": "::1,::2"}, {"host": "b,a", "hostaddr": "::2,::1"}),
        ({"host": "a,c"}, {}),
        ({"host": "b"}, {}),
    ],
)
def test_each_host_keeps_its_port_and_address(given, changed):
    options = given | {"target_session_attrs": "primary"}
    assert with_host_first(options, "b", 2) == options | changed
