"""All of a job's code runs inside the clean-up of Django's connections."""

import pytest

pytestmark = pytest.mark.slow


def test_no_part_of_a_job_keeps_a_connection_or_hands_on_an_open_transaction(sqlite_site):
    sqlite_site.configure("QUEUETY['migrate'] = True")
    output = sqlite_site.shell("""
        from django.db import connection, transaction
        from queuety_core import Dispatchable, Queuety
        from queuety_django import task_library
        from shop.library import NAME, task

        def use(part):
            connection.ensure_connection()
            print(part, connection.in_atomic_block)

        class Broken(Dispatchable, name="broken", max_attempts=1):
            def middleware(self):
                use("middleware")
                raise ValueError
            def handle(self): ...
            def failed(self, error):
                use("failed")

        def leave_open():
            transaction.atomic().__enter__()
            raise ValueError

        signal = task_library.load(NAME).signals.task_finished
        signal.connect(lambda **_: use("receiver"), weak=False)
        import logging; logging.disable()
        with Queuety() as app:
            app.push(Broken()), task(leave_open).enqueue()
            while app.process_next():
                assert connection.connection is None
    """)
    assert sorted(output.splitlines()) == ["failed False", "middleware False", "receiver False"]
