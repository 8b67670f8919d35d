"""The driver's side of a run: shards, the writing of results, and early stopping.

May import `runs.protocol` and `runs.control`."""
