from django.urls import include, path
from shop import emails  # noqa: F401

urlpatterns = [path("queue/", include("queuety_django.urls"))]
