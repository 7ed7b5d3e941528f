"""A new Wagtail site, as it comes. `.ci/django` installs Wagtail, and names this file."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.django_project import DjangoProject, database_entry

SAVE = """
from wagtail.models import Page
home = Page.objects.get(slug="home").specific
home.title = "Marmalade"
home.save_revision().publish()
"""
SEARCH = """
from wagtail.models import Page
print([page.title for page in Page.objects.search("marmalade")])
"""


@pytest.mark.timeout(300)
def test_saving_a_page_updates_the_search_index_through_a_worker(tmp_path, url):
    wagtail = Path(sys.executable).with_name("wagtail")
    subprocess.run([wagtail, "start", "news", tmp_path], check=True)
    site = DjangoProject(tmp_path, tmp_path / "news" / "settings" / "base.py")
    site.configure(f"""
        DATABASES = {{"default": {database_entry(url)!r}}}
        INSTALLED_APPS += ["queuety_django"]
        TASKS = {{"default": {{"BACKEND": "queuety_django.Backend"}}}}
    """)
    if url.startswith("postgres"):
        site.configure("INSTALLED_APPS += ['django.contrib.postgres']")
    site.manage("migrate")
    assert site.shell(SAVE + SEARCH) == "[]"
    output = site.manage("queuety", "work", "--burst", "--processes", "1")
    assert "insert_or_update_object_task done" in output and "✗" not in output
    assert site.shell(SEARCH) == "['Marmalade']"
