import enum

from queuety_core import job
from queuety_durable import signal, step, wait_for

Name = enum.Enum("Name", {"PAY": "pay", "OK": "ok"}, type=str)


def test_steps_and_signals_may_be_named_by_enum_members(app):
    payments = []

    @job
    def order():
        step(Name.PAY, lambda: payments.append(1))
        return wait_for(Name.OK)

    job_id = order.dispatch()
    app.process_next()
    signal(app, job_id, "ok", 7)

    assert app.process_next().result == 7
    assert payments == [1]
