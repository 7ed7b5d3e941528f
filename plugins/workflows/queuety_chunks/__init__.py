"""Hands many waiting jobs to one call."""
