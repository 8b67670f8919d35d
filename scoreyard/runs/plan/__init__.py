"""All that precedes the first call: checks, the plan and reuse.

May import `runs.protocol`."""
