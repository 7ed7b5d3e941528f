"""Tells the kernel about bare psycopg and sqlite3 connections, given as `connection=`."""

__all__: list[str] = []
