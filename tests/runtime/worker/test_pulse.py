import os
import tempfile

import psutil

from queuety_worker.pulse import Pulse


def test_a_dead_supervisors_pulse_is_not_taken_for_that_of_a_later_process(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Pulse("a database").beat()
    assert list(Pulse("a database").ages()) == [os.getpid()]

    (file,) = tmp_path.iterdir()
    before_we_began = psutil.Process().create_time() - 60
    os.utime(file, (before_we_began, before_we_began))

    assert Pulse("a database").ages() == {}


def test_a_database_whose_path_the_locale_cannot_read_has_a_pulse(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    location = "sqlite:////srv/f\udcf6/jobs.db"
    Pulse(location).beat()
    assert list(Pulse(location).ages()) == [os.getpid()]
