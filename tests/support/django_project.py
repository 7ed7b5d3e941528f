"""A copy of a Django project, with `manage.py` run in it."""

import importlib.util
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import sqlalchemy as sa

from support.waiting import until

TEMPLATE = Path(__file__).parent.parent / "integrations" / "django" / "project"


def database_entry(url):
    found = sa.make_url(url)
    if found.drivername == "sqlite":
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": found.database}
    parts = {"USER": found.username, "PASSWORD": found.password, "PORT": found.port}
    engine = f"django.db.backends.{found.drivername.replace('mariadb', 'mysql')}"
    return {"ENGINE": engine, "NAME": found.database, "HOST": found.host, **parts}


class DjangoProject:
    """`settings` is the file to which `configure` appends."""

    def __init__(self, folder, settings):
        self.folder, self._settings = folder, settings
        self._log = folder / "worker.log"
        self._workers = []

    @classmethod
    def copy(cls, folder, url):
        shutil.copytree(TEMPLATE, folder, ignore=shutil.ignore_patterns("__pycache__"))
        project = cls(folder, folder / "config" / "settings.py")
        if url.startswith(("mysql", "mariadb")) and not importlib.util.find_spec("MySQLdb"):
            project.configure("import pymysql; pymysql.install_as_MySQLdb()")
        project.configure(f"DATABASES = {{'default': {database_entry(url)!r}}}")
        return project

    def configure(self, code):
        with self._settings.open("a") as file:
            file.write(f"\n{textwrap.dedent(code)}\n")

    def python(self, *arguments, status=0, **variables):
        """Return the output of a program that ends with `status`."""
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def manage(self, *arguments, **options):
        return self.python("manage.py", *arguments, **options)

    def shell(self, code, **options):
        return self.manage("shell", "-v", "0", "-c", textwrap.dedent(code), **options).strip()

    def migrate(self):
        return self.manage("migrate", "--run-syncdb")

    def work(self, *arguments):
        with self._log.open("w") as log:
            command = [sys.executable, "manage.py", "queuety", "work", *arguments]
            worker = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self._workers.append(worker)
        until(lambda: "Middleware:" in self.output or worker.poll() is not None, what="a worker")
        assert worker.poll() is None, self.output

    @property
    def output(self):
        return self._log.read_text()

    def close(self):
        for worker in self._workers:
            worker.kill()
            worker.wait()
            print(self.output[-3000:])
