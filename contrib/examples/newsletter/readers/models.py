from django.db import models


class Reader(models.Model):
    email = models.EmailField(unique=True)
