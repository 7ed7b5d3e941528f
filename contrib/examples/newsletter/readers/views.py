from django.db import transaction
from django.forms import modelform_factory
from django.shortcuts import render

from readers.models import Reader
from readers.tasks import welcome

ReaderForm = modelform_factory(Reader, fields=["email"])


def subscribe(request):
    form = ReaderForm(request.POST or None)
    if form.is_valid():
        with transaction.atomic():  # The reader and the task are stored together, or not at all.
            welcome.enqueue(form.save().pk)
    return render(request, "subscribe.html", {"form": form})
