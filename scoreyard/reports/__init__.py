"""Stored results, as reports, comparisons, leaderboards and exports. `results` has their types.

May import `store`, `scoring`, `data`, `stats` and the packages below them.
"""
