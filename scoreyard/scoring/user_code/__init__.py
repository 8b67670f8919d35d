"""Users' own Python functions: read before the run, and called in child processes."""

ENTRY_POINTS = "scoreyard.metrics"
