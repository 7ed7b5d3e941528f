"""Gives jobs values that are no part of their payloads."""
