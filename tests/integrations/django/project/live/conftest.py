"""These checks run in the project's own process, with its real database and a real worker."""

import django

django.setup()
