"""The model behind the permissions. The queue's own tables are made in `apps.py`."""
