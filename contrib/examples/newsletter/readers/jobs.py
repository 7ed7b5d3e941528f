"""Jobs of Queuety's own kind, whose arguments are checked against their annotations."""

from django.core.mail import send_mail

from queuety import RateLimited, ambient_app, job
from readers.models import Reader


@job(middleware=[RateLimited(max=2, window=1)])
def send_digest(email: str) -> None:
    send_mail("This week", "Nothing happened.", None, [email])


@job
def send_digests() -> None:
    emails = Reader.objects.values_list("email", flat=True)
    ambient_app().push_many(send_digest.job(email) for email in emails)
