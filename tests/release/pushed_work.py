"""How the work of programs/push.py must end, whichever version pushes it or runs it."""

from queuety_flows import wait_flow


def check_pushed_work(app, ids):
    def ending(job):
        return app.wait(job, timeout=40)

    for job in map(ending, ids["plain"] + ids["naps"] + ids["limited"]):
        assert job.state == "done", job
    assert [ending(job).result for job in ids["parcels"]] == [True, True]
    for role, total in (("chain", 4), ("batch", 10)):
        flow = wait_flow(app, ids[role], timeout=40)
        assert flow.state == "done"
        assert ending(flow.callbacks["then"]).result == total
