"""Data and pure rules: rows, records, options, outcomes and backoff. Nothing here does I/O."""
