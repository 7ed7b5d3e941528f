"""The dashboard's URLs, for `include("queuety_django.urls")`."""

from django.urls import path, re_path

from queuety_django.views import dashboard

app_name = "queuety"
urlpatterns = [path("", dashboard, name="dashboard"), re_path(r"^(?P<page>.+)$", dashboard)]
