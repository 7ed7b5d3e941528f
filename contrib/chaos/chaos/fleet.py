"""The workers, restarted as a service manager would."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from chaos import effects, journal, tasks
from chaos.jobs import CAPPED_QUEUE
from chaos.plan import GROUP_CAP, LEASE, QUEUE_CAP, WITH_CELERY, WORKERS
from chaos.producer import probe_queue
from chaos.progress import Life
from chaos.sites import Site


class Worker:
    def __init__(self, folder: Path, site: Site, place: int) -> None:
        self.place, self.was_ended = place, False
        self._journal = folder / "journal"
        config = folder / f"worker-{place}.toml"
        config.write_text(self._config(site))
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("QUEUETY_")}
        path = [Path(__file__).parents[1], os.environ.get("PYTHONPATH")]
        variables = {
            "PYTHONPATH": os.pathsep.join(str(entry) for entry in path if entry),
            "TMPDIR": str(folder),
            "QUEUETY_CONFIG": str(config),
            journal.FOLDER_VARIABLE: str(self._journal),
            effects.URL_VARIABLE: site.own_url,
        }
        prefix = site.hosts[place].prefix if site.hosts else []
        with (folder / f"worker-{place}.log").open("a") as log:
            self.process = subprocess.Popen(
                [*prefix, sys.executable, "-m", "queuety_core", "work", "--quiet"],
                cwd=folder,
                env=inherited | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def descendants(self) -> list[psutil.Process]:
        """With Celery, there are also the companion, its template, and a parent for each runner."""
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def runners(self) -> list[psutil.Process]:
        """Return those that have begun a job. To break one that is still starting proves little."""
        return [
            process
            for process in sorted(self.descendants(), key=lambda process: process.pid)
            if (self._journal / f"runs-{self.process.pid}-{process.pid}").exists()
        ]

    def kill(self) -> None:
        """Kill the supervisor alone. Its runners must follow by themselves."""
        self.was_ended = True
        self.process.kill()
        self.process.wait()

    def _config(self, site: Site) -> str:
        processes, threads = WORKERS[self.place]
        queues = ["default", probe_queue(self.place), CAPPED_QUEUE]
        celery = ""
        if self.place in WITH_CELERY:
            queues.append(tasks.QUEUE)
            celery = '[celery]\napp = "chaos.tasks:celery"\n'
        caps = f"{{concurrency = {QUEUE_CAP}, group_concurrency = {GROUP_CAP}}}"
        return (
            f"url = {json.dumps(site.url_for(self.place))}\nqueue.{CAPPED_QUEUE} = {caps}\n"
            'imports = ["chaos.jobs", "chaos.chunks"]\nload_plugins = ["chaos.observer"]\n'
            f"[worker]\nlease = {LEASE}\nqueues = {queues}\n"
            f"processes = {processes}\nthreads = {threads}\n{celery}"
        )


class Fleet:
    def __init__(self, folder: Path, site: Site) -> None:
        self._folder, self._site = folder, site
        (folder / "journal").mkdir()
        self.lives: dict[int, Life] = {}
        self.exits: dict[int, int] = {}
        """The exit status of each supervisor that ended without being told to."""
        self.workers = [self._start(place) for place in range(len(WORKERS))]

    def restart_the_dead(self) -> None:
        for place, worker in enumerate(self.workers):
            if (status := worker.process.poll()) is not None:
                pid = worker.process.pid
                self.lives[pid] = self.lives[pid]._replace(ended=time.time())
                if not worker.was_ended:
                    self.exits[pid] = status
                self.workers[place] = self._start(place)

    def close(self) -> None:
        for worker in self.workers:
            descendants = worker.descendants()
            worker.kill()
            for process in descendants:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    def _start(self, place: int) -> Worker:
        worker = Worker(self._folder, self._site, place)
        if worker.process.pid in self.lives:  # The evidence tells supervisors apart by their ids.
            worker.kill()
            return self._start(place)
        processes, threads = WORKERS[place]
        self.lives[worker.process.pid] = Life(probe_queue(place), processes * threads, time.time())
        return worker
