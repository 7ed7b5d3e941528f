import contextlib

from queuety_core import Queuety
from support.waiting import until


def test_a_listener_sleeps_through_the_news_of_other_queues(server):
    with Queuety(server.url) as app, contextlib.closing(app.driver.listen()) as listener:
        listener.watch({"mail", "é/ü"}, "kind")
        until(lambda: not listener.wait(0.02))
        app.push("job")
        app.driver.announce(["default"])
        assert not listener.wait(0.05)
        app.driver.announce(["é/ü"])
        assert listener.wait(20)
