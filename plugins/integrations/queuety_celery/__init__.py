"""Runs Celery's tasks unchanged."""
