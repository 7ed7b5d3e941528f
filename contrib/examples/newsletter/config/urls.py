from django.contrib import admin
from django.urls import include, path
from readers import views

urlpatterns = [
    path("", views.subscribe),
    path("admin/", admin.site.urls),
    path("queue/", include("queuety_django.urls")),
]
