"""Users' own Python functions: read before the run, and called in child processes.

May import `judging`.
"""

ENTRY_POINTS = "scoreyard.metrics"
