"""Results across runs: leaderboards, and a model's history.

May use `aggregate`, `run` and `compare`.
"""
