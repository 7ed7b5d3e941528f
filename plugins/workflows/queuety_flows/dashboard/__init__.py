"""The pages that flows add to the dashboard, and the warnings that they add to its buttons."""
