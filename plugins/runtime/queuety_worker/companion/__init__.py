"""A process beside the runners, for what a worker does once and with the application imported."""
