import codecs
from pathlib import Path

import pydantic
import pytest

from queuety_core import ConfigError, Queuety, Section, hookimpl


def write(text, name="queuety.toml"):
    file = Path(name).absolute()
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


class Mail(Section):
    host: str = "localhost"
    port: int = 25
    sender: str = pydantic.Field("", alias="from")


class MailPlugin:
    @hookimpl
    def queuety_settings(self):
        return {"mail": Mail}


def test_the_defaults_are_as_documented():
    settings = Queuety().settings
    assert (settings.url, settings.file) == ("sqlite:///queuety.db", None)
    assert (settings.retention, settings.max_payload_bytes) == (7 * 86400, 2**20)
    worker = settings.worker
    assert (worker.queues, worker.threads, worker.timeout) == (["default"], 1, None)
    assert (worker.lease, worker.shutdown_grace) == (15, 25)


def test_options_beat_variables_which_beat_the_file_key_by_key(monkeypatch):
    write('url = "sqlite:///file.db"\n[worker]\nthreads = 2\nlease = 2\nprocesses = 2')
    monkeypatch.setenv("QUEUETY_URL", "memory://")
    monkeypatch.setenv("QUEUETY_WORKER__THREADS", "3")
    monkeypatch.setenv("QUEUETY_WORKER__LEASE", "3")
    settings = Queuety(settings={"worker": {"threads": 4}}).settings
    assert (settings.worker.threads, settings.worker.lease, settings.worker.processes) == (4, 3, 2)
    assert settings.url == "memory://"


@pytest.mark.parametrize("text", ["a,b", " a, b ", '["a", "b"]'])
def test_a_variable_holds_a_list_as_json_or_between_commas(monkeypatch, text):
    monkeypatch.setenv("QUEUETY_WORKER__QUEUES", text)
    monkeypatch.setenv("QUEUETY_IMPORTS", text)
    settings = Queuety().settings
    assert settings.worker.queues == settings.imports == ["a", "b"]


def test_unknown_and_empty_variables_are_ignored(monkeypatch):
    # Kubernetes sets the first two for services named queuety and queuety-worker.
    for name in ("PORT", "WORKER_PORT", "NOPE__NOPE"):
        monkeypatch.setenv(f"QUEUETY_{name}", "tcp://example.invalid:80")
    monkeypatch.setenv("QUEUETY_RETENTION", "")
    assert Queuety().settings.model_dump(exclude_defaults=True) == {}


@pytest.mark.parametrize(
    ("name", "value"),
    [("QUEUETY_WORKER__THREADS", "many"), ("QUEUETY_IMPORTS", "[a"), ("QUEUETY_WORKER", "8")],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    write("[worker]\nthreads = 2")
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=f"^{name}"):
        Queuety()


def test_the_file_is_the_named_one_then_queuety_toml_then_pyproject(monkeypatch):
    write('[project]\nname = "shop"', "pyproject.toml")
    assert Queuety().settings.file is None
    write("[tool.queuety]\nretention = 1\n[tool.queuety.worker]\nthreads = 7", "pyproject.toml")
    assert (Queuety().settings.retention, Queuety().settings.worker.threads) == (1, 7)
    write("retention = 2")
    assert (Queuety().settings.retention, Queuety().settings.worker.threads) == (2, 1)
    monkeypatch.setenv("QUEUETY_CONFIG", str(write("retention = 3", "etc/a.toml")))
    assert Queuety().settings.retention == 3
    assert Queuety(config=write("retention = 4", "etc/b.toml")).settings.retention == 4


def test_an_explicit_url_reads_no_file(monkeypatch):
    monkeypatch.setenv("QUEUETY_CONFIG", str(write("not toml")))
    monkeypatch.setenv("QUEUETY_URL", "sqlite:///other.db")
    settings = Queuety("memory://").settings
    assert (settings.url, settings.file) == ("memory://", None)


def test_paths_and_imports_start_at_the_files_folder(tmp_path, monkeypatch):
    write('url = "sqlite:///jobs.db"\nimports = ["far_jobs"]', "far away/queuety.toml")
    write("from queuety_core import job\n@job\ndef one(): return 1", "far away/far_jobs.py")
    with Queuety(config="far away/queuety.toml") as app:
        monkeypatch.chdir(tmp_path.parent)
        app.push("far_jobs.one")
        assert app.process_next().result == 1
    assert (tmp_path / "far away/jobs.db").exists()


def test_a_file_saved_on_windows_reads_the_same():
    write(codecs.BOM_UTF8 + '[worker]\r\nqueues = ["sähkö"]\r\nthreads = 3\r\n'.encode())
    worker = Queuety().settings.worker
    assert (worker.queues, worker.threads) == (["sähkö"], 3)


MISTAKES = {
    "[worker]\nproceses = 2": '[worker] has no setting "proceses". Did you mean "processes"?',
    'ulr = "postgresql://u:hunter2@h/d"': 'there is no setting "ulr". Did you mean "url"?',
    "[workers]\nthreads = 2": 'Did you mean "worker"?',
    "threads = 2": "It belongs under [worker].",
    '[worker]\nimports = ["a"]': "It belongs at the top of the file",
    "[worker]\nthreads = 0": "[worker] threads: Input should be greater than or equal to 1.",
    "[worker]\nthreads = true": "[worker] threads: must be a number.",
    "[worker]\nlease = nan": "[worker] lease:",
    "[worker]\nqueues = []": "[worker] queues:",
    '[worker]\nqueues = ["a", 5]': "[worker] queues: Input should be a valid string.",
    "[[worker]]\nthreads = 2": "under [worker], with one pair of brackets",
    '[middleware]\nuse = "timeout"': "under [[middleware]], with two pairs of brackets",
    "[[middleware]]\nmax = 1": '[[middleware]] number 1 needs the setting "use".',
    'middleware = ["timeout"]': "under [[middleware]], with two pairs of brackets",
    'url = ["postgresql://u:hunter2@h/d"]': "url: Input should be a valid string.",
    'url = "postgresql://u:hunter2@h/d': "is not valid TOML",
    "url = 1\nurl = 2\n": "line 2",
    '"a\\u001b[2J" = 1': 'there is no setting "a\\x1b[2J"',
    'disable_plugins = ["sqlight"]': 'there is no plugin "sqlight". Did you mean "sqlite"?',
    "[mail]\nhots = 1": '[mail] has no setting "hots". Did you mean "host"?',
    'url =\u00a0"memory://"': "The character there is a NO-BREAK SPACE: retype it.",
    "\nurl = \u201cmemory://\u201d": "LEFT DOUBLE QUOTATION MARK",
    "[tool.other]": "has no [tool.queuety] table",
    "retention = 1".encode("utf-16"): "Save it as UTF-8.",
}


@pytest.mark.parametrize("text", MISTAKES)
def test_a_mistake_is_one_line_that_names_the_file_the_key_and_the_fix(text):
    file = write(text)
    with pytest.raises(ConfigError) as caught:
        Queuety(plugins=[MailPlugin()])
    message = str(caught.value)
    assert message.startswith(str(file))
    assert MISTAKES[text] in message
    assert message.isprintable()
    assert "hunter2" not in message


def test_a_plugins_section_is_read_like_the_kernels(monkeypatch):
    assert Queuety(plugins=[MailPlugin()]).settings.section("mail") == Mail()
    write('[mail]\nhost = "relay"\nport = 1')
    monkeypatch.setenv("QUEUETY_MAIL__PORT", "587")
    monkeypatch.setenv("QUEUETY_MAIL__FROM", "shop")
    mail = Queuety(plugins=[MailPlugin()]).settings.section("mail")
    assert (mail.host, mail.port, mail.sender) == ("relay", 587, "shop")


def test_settings_do_not_show_the_url():
    assert "hunter2" not in repr(Queuety("postgresql://u:hunter2@example.invalid/d").settings)


@pytest.mark.parametrize("url", ["sqlite:///a.db\n", "sqlite:///a.db\r", " sqlite:///a.db "])
def test_space_around_a_url_does_not_name_another_database(monkeypatch, url):
    monkeypatch.setenv("QUEUETY_URL", url)
    with Queuety() as app:
        app.push("some.job")
    with Queuety("sqlite:///a.db") as app:
        assert app.stats().pending == 1


def test_a_url_without_a_scheme_is_traced_to_its_source(monkeypatch):
    write('url = "${DATABASE_URL}"')
    with pytest.raises(ConfigError, match=r"queuety.toml: url: It has no scheme"):
        Queuety()
    monkeypatch.setenv("QUEUETY_URL", "jobs.db")
    with pytest.raises(ConfigError, match=r"^QUEUETY_URL: url: It has no scheme"):
        Queuety()


@pytest.mark.parametrize("name", ["pyproject.toml", "queuety.toml"])
@pytest.mark.parametrize("stray", ['url = "memory://"', "[worker]", "[mail]"])
def test_a_setting_outside_the_tool_table_is_refused(name, stray):
    write(f"{stray}\n[project]\n[tool.queuety]\nimports = []", name)
    with pytest.raises(ConfigError, match=r"is outside \[tool.queuety\]"):
        Queuety(plugins=[MailPlugin()])


def test_a_variable_holds_a_plugins_list_of_tables_as_json(monkeypatch):
    monkeypatch.setenv("QUEUETY_SCHEDULE", '[{"name": "tick", "job": "a.b", "every": 60}]')
    assert [entry.name for entry in Queuety().settings.section("schedule")] == ["tick"]


def test_a_queue_that_is_listed_twice_is_served_once():
    write('[worker]\nqueues = ["a", "b", "a"]')
    assert Queuety().settings.worker.queues == ["a", "b"]


@pytest.mark.parametrize("path", ["shop/jobs.py", "./shop/jobs", "shop.jobs.py"])
def test_a_file_in_imports_is_answered_with_its_module(path):
    with pytest.raises(ConfigError, match=r'Name a module, not a file: "shop.jobs"'):
        Queuety(settings={"imports": [path]}).import_jobs()


def test_a_key_in_capitals_gets_a_suggestion():
    write('URL = "memory://"')
    with pytest.raises(ConfigError, match='Did you mean "url"'):
        Queuety()


@pytest.mark.parametrize("key", ["jobs", "queues"])
def test_middleware_for_an_empty_list_is_refused(key):
    write(f'[[middleware]]\nuse = "timeout"\nseconds = 1\n{key} = []')
    with pytest.raises(ConfigError, match=f"{key}: Name at least one, or leave the setting out"):
        Queuety()


def test_a_sections_own_question_keeps_its_mark():
    write('[[schedule]]\nname = "a"\njob = "a"\ncron = "0 0 * * *"\ntimezone = "Europe/Helsinky"')
    with pytest.raises(ConfigError, match=r'Did you mean "Europe/Helsinki"\?$'):
        Queuety()


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("QUEUETY_DASHBOARD_TOKEN", "QUEUETY_DASHBOARD__TOKEN"),
        ("QUEUETY_DASHBOARD__READONLY", "QUEUETY_DASHBOARD__READ_ONLY"),
        ("QUEUETY__WORKER__THREADS", "QUEUETY_WORKER__THREADS"),
        ("QUEUETY_WORKER__THREAD", "QUEUETY_WORKER__THREADS"),
        ("QUEUETY_THREADS", "QUEUETY_WORKER__THREADS"),
        ("QUEUETY_WORKER__NOPE", "The keys of that section are LEASE, "),
        ("QUEUETY_RETENTOIN", "QUEUETY_RETENTION"),
        ("QUEUTY_URL", "QUEUETY_URL"),
        ("QUEUETY_DATABASE_URL", "QUEUETY_URL"),
        ("QUEUETY_QUEUE__MAIL__CONCURRENCY", "the config file"),
    ],
)
def test_a_near_miss_of_a_variable_is_refused(monkeypatch, name, advice):
    monkeypatch.setenv(name, "4")
    with pytest.raises(ConfigError, match=f"{name} is no setting.*{advice}"):
        Queuety()


def test_variables_of_other_programs_are_left_alone(monkeypatch):
    others = {
        "QUEUE_URL": "https://example.invalid/1",
        "QUEUETY_DASHBOARD_PORT": "tcp://example.invalid:80",
        "QUEUETY_DASHBOARD_PORT_80_TCP_PORT": "80",
        "QUEUETY_DASHBOARD_SERVICE_HOST": "example.invalid",
        "QUEUETY_VERSION": "3",
        "QUEUETY_DATABASE_URL": "memory://",
    }
    for name, value in others.items():
        monkeypatch.setenv(name, value)
    assert Queuety("memory://").settings.url == "memory://"


@pytest.mark.parametrize("name", ["QUEUETY_URL", "QUEUETY_CONFIG"])
def test_an_empty_variable_does_not_send_jobs_to_another_database(monkeypatch, name):
    write('url = "sqlite:///development.db"')
    monkeypatch.setenv(name, "")
    with pytest.raises(ConfigError, match=f"{name} is set, but empty"):
        Queuety()
    assert Queuety("memory://").settings.url == "memory://"
