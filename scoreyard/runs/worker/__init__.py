"""The worker's side of a run: it solves and scores items, and sends the results back.

May import `runs.protocol`. It never opens the store, and only `gauges` needs Ray."""
