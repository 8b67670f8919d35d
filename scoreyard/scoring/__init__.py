"""Metrics, which give one response a score, and the code that they share.

May import `isolation`, `spec`, `replies` and `core`.
"""
