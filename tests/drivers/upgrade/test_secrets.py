"""The releases stored secrets in errors, logs and limits' keys. The upgrade masks them."""

import json

import pytest

from queuety_core import AttemptRow, Cell, Dispatchable, Query, Queuety
from queuety_logs import logs_of
from queuety_masking import MASK
from queuety_rate_limited import RateLimited
from queuety_upgrade import UNFINISHED

SECRET = "DE89-made-up"


class Pay(Dispatchable, name="secrets.Pay"):
    iban: str

    def middleware(self):
        return [RateLimited(1, 3600, key=self.iban, when_blocked="defer")]

    def handle(self):
        pass


@pytest.fixture(params=["sqlite", "postgres", "mariadb", "redis"])
def url(request, _servers):
    if request.param == "redis":
        _servers("redis").client.flushall()
        return _servers("redis").url
    if request.param == "mariadb":
        return _servers("mariadb").create_database()
    return request.getfixturevalue(f"{request.param}_url")


def test_what_jobs_said_is_masked_by_the_apps_settings_and_limits_still_hold(url):
    said = f"no {SECRET}"
    gate = f"queuety:gate:rate_limited:3600.0:{SECRET}"
    with Queuety(url) as old:
        failed, waiting = old.push_many([Pay(iban=SECRET)] * 2)
        later = old.driver.now() + 3000
        limit = {"label": f'the rate limit "{SECRET}"', "holders": {}, "newest": [later]}
        cells = {
            gate: limit | {"last_lapse": later, "waiting": True},
            "throttles_exceptions:600.0:bank": {"count": 1, "max": 1, "until": later},
            "throttles_cause:600.0:bank": f"OSError: {said}",
            f"queuety:entries:{failed:019}:logs:0": [[1, 5.0, ["info", "shop", said]]],
            "durable:of:99:child:pay": {"job": failed, "flow": None},
            "durable:of:99:ending:pay": {"state": "failed", "reason": said},
            UNFINISHED: {},
        }
        attempts = [
            AttemptRow(failed, number, "w", 1.0, 2.0, "error", "OSError", text, text)
            for number, text in enumerate(["harmless", said], 1)
        ]
        with old.driver.transaction() as tx:
            tx.select(Query(ids=[failed, waiting]), lock="wait")
            columns = ["status", "error_class", "error", "progress_message", "finished_at"]
            tx.update(columns, [(failed, "failed", "OSError", said, said, 2.0)], attempts)
            tx.update(["status", "wait_key", "note"], [(waiting, "waiting", gate, said)])
            tx.write_cells([Cell(key, json.dumps(value)) for key, value in cells.items()])

    with Queuety(url, settings={"masking": {"mask": ["iban"]}}) as app:
        record, masked = app.get(failed), f"no {MASK}"
        assert (record.error, record.payload) == (masked, {"iban": SECRET})
        assert [attempt.traceback for attempt in record.history] == ["harmless", masked]
        assert [line.message for line in logs_of(app, failed)] == [masked]
        rows = [row._replace(payload="") for row in app.driver.select(Query())]
        assert SECRET not in str([rows, record.history, app.driver.scan_cells("", limit=100)])

        app.push(Pay(iban=SECRET))
        assert app.process_next().state == "pending"
        assert [limit.waiting for limit in app.limits()] == [2]
