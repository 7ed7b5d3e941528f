"""A push does not make the workers of other queues claim."""

from queuety_engine import Engine
from queuety_worker.services.capped_claims import CappedClaims
from queuety_worker.services.claimer import Claimer


def test_a_worker_whose_listener_hears_everything_looks_before_it_claims(app, monkeypatch):
    engine, asked, delivered = Engine(app, print), [], []
    settings = app.settings.worker.model_copy(update={"poll_interval": 3600, "queues": ["default"]})
    claimer = Claimer(engine, app.driver, settings, CappedClaims({}, 1), delivered.append, print)
    claimer.allow(1, 1, {})
    claimer.step()
    claim = engine.claim
    monkeypatch.setattr(engine, "claim", lambda *what: asked.append(what) or claim(*what))
    for queue, expected in (("mail", []), ("default", [("default", 1)])):
        job = app.push("job", queue=queue)
        claimer.hear()
        claimer.step()
        assert asked == expected
    assert [claim.id for claimed in delivered for claim in claimed.claims] == [job]
