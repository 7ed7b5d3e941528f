"""The newest library for tasks that this Django has."""

import importlib

import django

NAME = "django.tasks" if django.VERSION >= (6,) else "django_tasks"

task = importlib.import_module(NAME).task
signals = importlib.import_module(f"{NAME}.signals")
exceptions = importlib.import_module(f"{NAME}.exceptions")
