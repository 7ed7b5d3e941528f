"""The supervisor's other threads. Only these use the database."""
