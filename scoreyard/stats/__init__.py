"""Statistics over scores: means, intervals, ranks, comparisons and early stopping.

May import `isolation`, `spec`, `replies` and `core`.
"""
