"""Turns stored item scores into totals, intervals and ranks.

Uses no sibling subpackage.
"""
