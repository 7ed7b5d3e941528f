import pytest

from queuety_core import ConfigError, InvalidState, JobNotFound, LimitInfo, Queuety, hookimpl
from queuety_dashboard import FormError, Page, Redirect, Route, Text
from support.dashboard import Add, client_for, problems, submit, text

TEMPLATES = {
    "list.html": """
        {% extends "base.html" %}
        {% block title %}Notes{% endblock %}
        {% block content %}
        <pre>{{ note | json }}</pre>{{ "hunter2" | json("pin") }}
        {{ ui.button("/notes/add", "Add", {"word": "hi"}) }}
        <form method="post" action="{{ url('/notes/save') }}">{{ ui.field("word", "Word") }}</form>
        {% endblock %}
    """,
    "panel.html": '<section id="note">{{ ui.job_link(job.id) }} has a note</section>',
    "broken.html": "{{ nothing }}",
}


class Notes:
    @hookimpl(optionalhook=True)
    def queuety_dashboard_routes(self):
        def show(visit):
            if visit.params["id"] != 1:
                raise JobNotFound("There is no such note.")
            return Page("web_notes:list.html", {"note": {"text": "<b>", "token": "hunter2"}})

        def save(visit):
            if (word := visit.form["word"]) == "taken":
                raise InvalidState("That word is taken.")
            if not word.isalpha():
                raise FormError({"word": "Use letters only."})
            notes = visit.app.read("notes", 0)
            question = visit.confirm("Save", [f"This replaces {notes} notes."] if notes else [])
            return question or Redirect(notice=f"Saved {word}.")

        return [
            Route("/notes/save", save, "POST"),
            Route("/notes", lambda visit: Text(visit.query.get("say", "")), nav="Notes"),
            Route("/notes/{id:int}", show),
            Route("/notes/add", lambda visit: Redirect("/notes/1", visit.form["word"]), "POST"),
        ]

    @hookimpl(optionalhook=True)
    def queuety_dashboard_job_panel(self, job):
        template = {1: "panel", 2: "broken"}[job.id]
        return Page(f"web_notes:{template}.html", {"job": job})

    @hookimpl(optionalhook=True)
    def queuety_dashboard_limits(self):
        return [LimitInfo("bank", "the bank's circuit", 3, 3, (), 0)]


@pytest.fixture
def notes(tmp_path, monkeypatch):
    (tmp_path / "web_notes/templates").mkdir(parents=True)
    (tmp_path / "web_notes/__init__.py").touch()
    for name, source in TEMPLATES.items():
        (tmp_path / "web_notes/templates" / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with Queuety("memory://", plugins=[Notes()]) as app:
        yield app


def test_a_plugins_page_gets_the_frame_the_prefix_and_masking(notes):
    web = client_for(notes, "/q")
    page = web.post("/notes/add", data={"word": "Added one."})
    assert page.url.path == "/q/notes/1"
    assert '<a href="/q/notes" aria-current="page">Notes</a>' in page.text
    assert 'action="/q/notes/add"' in page.text
    assert '"text": "<b>", "token": "••••••"' in text(page)
    assert "hunter2" not in page.text
    assert "Added one." in text(page)
    assert web.get("/notes?say=<b>").headers["content-type"].startswith("text/plain")
    assert web.get("/notes/2").status_code == 404
    assert "The bank's circuit 3 / 3" in text(web.get("/workers"), "limits")


def test_a_refused_form_comes_back_with_its_error_and_what_was_typed(notes):
    web = client_for(notes, "/q")
    page = submit(web, web.get("/notes/1"), "/save", word='"4')
    assert (page.status_code, problems(page)) == (400, {"word": "Use letters only."})
    assert ('value="&#34;4"' in page.text, page.text.count("Use letters")) == (True, 1)

    page = submit(web, page, "/save", word="taken")
    assert (page.status_code, "That word is taken." in text(page)) == (409, True)
    assert 'value="taken"' in page.text
    assert submit(web, page, "/save", word="fine").url.path == "/q/notes/1"


def test_a_confirmation_counts_only_for_the_words_that_it_showed(notes):
    web = client_for(notes, "/q")
    notes.transact(lambda tx: tx.set("notes", 2))
    question = submit(web, web.get("/notes/1"), "/save", word="hi")
    assert "This replaces 2 notes." in text(question)

    notes.transact(lambda tx: tx.set("notes", 22))
    question = submit(web, question, "/save")
    assert "This replaces 22 notes." in text(question)
    page = submit(web, question, "/save")
    assert (page.url.path, "Saved hi." in text(page)) == ("/q/notes/1", True)


def test_a_plugins_routes_are_guarded(notes):
    assert client_for(notes, authorize=lambda request: False).get("/notes").status_code == 403
    foreign = {"sec-fetch-site": "cross-site"}
    assert client_for(notes).post("/notes/add", headers=foreign).status_code == 403
    reader = client_for(notes, read_only=True)
    assert reader.post("/notes/add").status_code == 403
    assert "/notes/add" not in reader.get("/notes/1").text


def test_a_plugins_fault_costs_only_its_own_panel_or_page(notes, caplog):
    notes.push_many([Add(left=n) for n in range(3)])
    web = client_for(notes)
    assert text(web.get("/jobs/1"), "note") == "#1 has a note"
    for job, error in ((2, "UndefinedError"), (3, "KeyError")):
        page = web.get(f"/jobs/{job}")
        assert f"raised {error}" in text(page)
        assert f'"left": {job - 1}' in text(page, "payload")
    assert web.post("/notes/add").status_code == 500
    assert "KeyError: 'word'" in caplog.text


def test_a_route_that_is_taken_is_refused():
    class Rival:
        @hookimpl(optionalhook=True)
        def queuety_dashboard_routes(self):
            return [Route("/workers", lambda visit: Text(""))]

    with pytest.raises(ConfigError, match="GET /workers"):
        client_for(Queuety("memory://", plugins=[Rival()]))
