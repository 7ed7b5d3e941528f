"""A task of Django's own kind."""

import django
from django.core.mail import send_mail

from queuety.django import job_options
from readers.models import Reader

if django.VERSION >= (6,):
    from django.tasks import task
else:
    from django_tasks import task


@task
@job_options(max_attempts=5)
def welcome(reader_id):
    reader = Reader.objects.get(pk=reader_id)
    send_mail("Welcome", "The first digest comes on Monday.", None, [reader.email])
