"""The registry of job types, and how a job object becomes a payload and back."""
