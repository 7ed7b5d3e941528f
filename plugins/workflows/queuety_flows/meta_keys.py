"""The keys of a job's `meta` that say which flow it belongs to, and where."""

FLOW, PART = "flow", "flow_part"
