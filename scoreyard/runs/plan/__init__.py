"""All that precedes the first call: checks, the plan, the forecast and reuse.

May import `runs.protocol` and `runs.driver.backlog`."""
