"""Django ties each permission to a model, so the dashboard's two need one."""

from django.db import models


class Queue(models.Model):
    """Has no rows. Its table exists all the same, because `dumpdata` reads every model."""

    id: "models.AutoField[int, int]" = models.AutoField(primary_key=True)

    class Meta:
        default_permissions = ("view", "change")
