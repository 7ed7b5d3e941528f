from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = (
        migrations.CreateModel(
            name="Queue",
            fields=[("id", models.AutoField(primary_key=True, serialize=False))],
            options={"default_permissions": ("view", "change")},
        ),
    )
